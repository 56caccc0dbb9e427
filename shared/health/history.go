package health

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A History is all that the judge remembers of one table. Its size does not grow with time. The zero value is ready for use.
type History struct {
	previous   time.Time // of the last observation, whether or not it failed
	empty      episode   // of the table having no segments
	partitions map[int]*partitionTrack
	// lastPause is when the table was last seen paused, and sealing has the segments that the pause told to commit.
	lastPause time.Time
	sealing   []string
	outages   map[string]outage // by server
	// clocks has, for each server, the last row time that we saw change: a recent reading of that server's clock.
	clocks map[string]time.Time
	// These are about the observation that is being judged.
	hasFreshFault bool
	readers       map[string]bool // by server
}

// An outage is a stretch in which a server was seen down or restarting.
type outage struct {
	began, last time.Time
	down, over  bool
}

type partitionTrack struct {
	episode
	committing   string // the pauseless segment that the episode is about
	lastPause    time.Time
	replicas     []*replicaTrack // a map would take five times the memory
	rows         rowCount        // at the last look
	standingCopy standingCopy
	ends         streamEnds
	// served is the offset up to which queries were last known to get every record.
	served int64
	flow   flowMeter
	// share is that of the topic's rate limit when the segment began. A consumer keeps the one with which it started.
	share   float64
	commits commitClock
}

type replicaTrack struct {
	episode
	server      string
	consumers   []pinot.Consumer // as last reported
	silent      bool             // at the last look
	silentSince time.Time
	// backAt is when it was last reported after a silence.
	backAt time.Time
	// waitingSince is the first look that found records waiting at its present offset.
	waitingSince time.Time
	// looksLeftBehind counts the looks at which it stood there, and a peer read on.
	looksLeftBehind int
	// looksMoved counts the last looks in a row at which it had read on.
	looksMoved int
	// reportedFault is what was wrong when the replica was last reported, if anything. Silence does not end it.
	reportedFault *Replica
	// hadWork means that the replica was moving, with a backlog, at the last look.
	hadWork bool
	// leftBehindIn is the segment in which a peer has read on while the replica stood still. A peer's later rest does not undo that.
	leftBehindIn string
	stuck        position // where it last stalled, until it has got past there
	// stoodAloneAt is where it stood while another partition read on its server, which therefore had not parked it.
	stoodAloneAt position
	// endWhenStopped is where the stream ended when the replica was first seen to stand still with records waiting.
	endWhenStopped *int64
	barren         Barren
}

type position struct {
	segment string
	offset  pinot.Offset
}

// An episode times one unbroken run of trouble.
type episode struct {
	sightings int
	lasted    time.Duration
	seen      time.Time
	about     trouble // at the last sighting
	// wasClear means that all was seen to be well before, so that lasted is the whole of it.
	wasClear bool
}

// A trouble is a cause in a segment. The segment is empty for a cause that outlives segments.
type trouble struct {
	cause   Cause
	segment string
}

// turnTo starts the clock again when the trouble is in another segment, so that no cause is older than its segment.
// The same cause stays confirmed, and its alert does not resolve in between.
func (e *episode) turnTo(now trouble) {
	switch {
	case e.sightings == 0 || e.about.segment == now.segment:
	case e.about.cause == now.cause:
		e.lasted = 0
		e.seen = time.Time{}
	default:
		e.clear()
	}
	e.about = now
}

// sight adds the time since the previous observation only if the trouble was seen in that one too.
func (e *episode) sight(now, previous time.Time) {
	if e.sightings > 0 && e.seen.Equal(previous) {
		e.lasted += max(0, now.Sub(previous))
	}
	e.sightings++
	e.seen = now
}

func (e *episode) clear() { *e = episode{wasClear: true} }

// confirmed asks for two sightings, since the reads that make up one observation can straddle a commit.
func (e *episode) confirmed() bool { return e.sightings >= 2 }

func (h *History) partition(id int) *partitionTrack {
	if h.partitions == nil {
		h.partitions = map[int]*partitionTrack{}
	}
	if h.partitions[id] == nil {
		h.partitions[id] = &partitionTrack{}
	}
	return h.partitions[id]
}

// known is nil if the server's replica has not been judged.
func (t *partitionTrack) known(server string) *replicaTrack {
	for _, replica := range t.replicas {
		if replica.server == server {
			return replica
		}
	}
	return nil
}

func (t *partitionTrack) replica(server string) *replicaTrack {
	if t.known(server) == nil {
		t.replicas = append(t.replicas, &replicaTrack{server: server})
	}
	return t.known(server)
}

// lastSegment returns the newest segment that the server has reported.
func (t *replicaTrack) lastSegment() string {
	if len(t.consumers) == 0 {
		return ""
	}
	return t.consumers[len(t.consumers)-1].Segment
}

func (h *History) reported(id int, server string) []pinot.Consumer {
	if t := h.partitions[id]; t != nil && t.known(server) != nil {
		return t.known(server).consumers
	}
	return nil
}

// progressed compares two reports of one server. A blocked server is still given consumers
// for new segments, which wait behind the old one, so a new consumer alone is no progress.
func progressed(before, now []pinot.Consumer) bool {
	if len(before) == 0 {
		return false
	}
	for i, c := range now {
		if was := find(before, c.Segment); was != nil {
			if was.Offset != c.Offset {
				return true
			}
		} else if i == 0 || !c.LastRow.IsZero() {
			return true
		}
	}
	return false
}

func find(consumers []pinot.Consumer, segment string) *pinot.Consumer {
	if i := slices.IndexFunc(consumers, func(c pinot.Consumer) bool { return c.Segment == segment }); i >= 0 {
		return &consumers[i]
	}
	return nil
}

// working picks the consumer that should be reading: the newest that has read a row, or else the oldest.
// On a pauseless table an older one has ended by design, and is only being built.
func working(consumers []pinot.Consumer, pauseless bool) *pinot.Consumer {
	for i := len(consumers) - 1; i >= 0; i-- {
		if i == 0 || pauseless || !consumers[i].LastRow.IsZero() {
			return &consumers[i]
		}
	}
	return nil
}

func (h *History) noteServers(o *Observation, grace time.Duration) {
	for server, was := range h.outages {
		state, known := o.Servers[server]
		reports := slices.ContainsFunc(o.Consumers.List, func(c pinot.Consumer) bool { return c.Server == server })
		if state == (ServerState{}) && (known || reports) {
			was.over = true
		}
		if h.outages[server] = was; state == (ServerState{}) && o.Time.Sub(was.last) > grace {
			delete(h.outages, server)
		}
	}
	for server, state := range o.Servers {
		if state == (ServerState{}) {
			continue
		}
		if h.outages == nil {
			h.outages = map[string]outage{}
		}
		// However long a server was away, it has the whole of the grace to load.
		was, ok := h.outages[server]
		if !ok || was.over || was.down && !state.Down {
			was.began = o.Time
		}
		h.outages[server] = outage{began: was.began, last: o.Time, down: state.Down}
	}
}

func (h *History) noteClocks(o *Observation) {
	h.clocks = map[string]time.Time{}
	for _, c := range o.Consumers.List {
		was := find(h.reported(c.Partition, c.Server), c.Segment)
		if was != nil && c.LastRow.After(was.LastRow) && c.LastRow.After(h.clocks[c.Server]) {
			h.clocks[c.Server] = c.LastRow
		}
	}
}
