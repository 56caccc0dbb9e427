package health

import (
	"maps"
	"math"
	"slices"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// Probes names the positions whose next record would help: where a replica stands still before a backlog,
// where the records that Pinot has not committed begin, and where those begin that came after we began to watch.
func (h *History) Probes(o *Observation, limits Limits) []Probe {
	var forVerdict, forStaleness []Probe
	for _, id := range slices.AppendSeq(o.missing(), maps.Keys(o.Ideal.Newest)) {
		held, ok := o.Held(id)
		if !ok {
			continue
		}
		add := func(to *[]Probe, offset int64) {
			if p := (Probe{id, offset}); held.Has(offset) && !slices.Contains(forVerdict, p) && !slices.Contains(*to, p) {
				*to = append(*to, p)
			}
		}
		if from, ok := o.uncommitted(id); ok && o.topic(id).Retention > 0 {
			add(&forVerdict, from)
		}
		slowest := int64(math.MaxInt64)
		for server := range o.Ideal.Newest[id].Replicas {
			r := h.read(o, id, server)
			if r.lag == nil {
				continue
			}
			slowest = min(slowest, r.offset)
			if *r.lag > 0 && (!r.moved || r.consumer.AvailabilityLag == nil && *r.lag > limits.MarkerLag) {
				add(&forVerdict, r.offset)
			}
		}
		if from, ok := o.firstUnserved(id); ok && slowest == math.MaxInt64 {
			slowest = from
			add(&forStaleness, from)
		}
		if track := h.partitions[id]; track != nil {
			if witness, isNeeded := track.ends.witness(slowest); isNeeded {
				add(&forStaleness, witness.offset)
			}
		}
	}
	return append(forVerdict, forStaleness...) // the reads end at the first that fails
}

// FarBehindOn names the servers on which a replica reads old records that a peer has read. They may be starting, and out of routing.
func (h *History) FarBehindOn(o *Observation, limits Limits) (servers []string) {
	for i := range o.Consumers.List {
		c := &o.Consumers.List[i]
		readsOld := c.AvailabilityLag != nil && *c.AvailabilityLag >= lateFrom
		if readsOld && !slices.Contains(servers, c.Server) && h.read(o, c.Partition, c.Server).behindPeer > limits.MarkerLag {
			servers = append(servers, c.Server)
		}
	}
	return servers
}

// Doubts names the partitions that cannot be judged without the details. For a healthy table there are none.
func (h *History) Doubts(o *Observation, limits Limits) []int {
	var ids []int
	for id, segment := range o.Ideal.Newest {
		doubt := len(o.Committing[id]) > 0
		for server, state := range segment.Replicas {
			if state != pinot.Consuming {
				doubt = doubt || state == pinot.Offline || !o.retired(id)
				continue
			}
			r := h.read(o, id, server)
			doubt = doubt || r.consumer == nil || r.consumer.Dead || r.standsInDoubt(o, limits)
		}
		if doubt {
			ids = append(ids, id)
		}
	}
	return append(ids, o.missing()...)
}

// uncommitted returns the offset from which Pinot has nothing durable of a partition.
func (o *Observation) uncommitted(id int) (int64, bool) {
	newest, ok := o.Segments[o.Ideal.Newest[id].Name]
	from, known := newest.Start.Number()
	if newest.Status == pinot.Done || newest.Status == pinot.Uploaded {
		from, known = newest.End.Number()
	}
	for _, segment := range o.Committing[id] {
		if start, ok := o.Segments[segment].Start.Number(); ok {
			from = min(from, start)
		}
	}
	return from, ok && known
}

// A reading is what the numbers say of one replica, before any judgement.
type reading struct {
	id        int
	server    string
	consumers []pinot.Consumer
	consumer  *pinot.Consumer
	first     bool // there is no earlier report to compare with
	moved     bool
	offset    int64
	upstream  *int64
	lag       *int64
	// behindPeer is how much further the most advanced peer has read.
	behindPeer int64
}

func (h *History) read(o *Observation, id int, server string) reading {
	r := reading{id: id, server: server, consumers: o.Consumers.Of(id, server)}
	if r.consumer = working(r.consumers, o.Config.Pauseless); r.consumer == nil {
		return r
	}
	before := h.reported(id, server)
	r.first, r.moved = len(before) == 0, progressed(before, r.consumers)
	var numeric bool
	if r.offset, numeric = r.consumer.Offset.Number(); !numeric {
		return r
	}
	if end, ok := r.consumer.Upstream.Number(); ok {
		r.upstream = &end
	} else if held, ok := o.Held(id); ok {
		r.upstream = &held.To
	}
	if r.upstream != nil {
		r.lag = new(*r.upstream - r.offset)
	}
	for peer := range o.Ideal.Newest[id].Replicas {
		if c := working(o.Consumers.Of(id, peer), o.Config.Pauseless); c != nil {
			if offset, ok := c.Offset.Number(); ok {
				r.behindPeer = max(r.behindPeer, offset-r.offset)
			}
		}
	}
	return r
}

func (r reading) standsInDoubt(o *Observation, limits Limits) bool {
	switch {
	case r.moved || r.first:
		return false
	case r.lag == nil:
		return limits.MaxIdle > 0 || r.work(o, limits)
	}
	return *r.lag < 0 || r.work(o, limits)
}

// work reports whether records wait for the replica. Kafka's word is exact; a lag alone may be transaction markers.
func (r reading) work(o *Observation, limits Limits) bool {
	if record, probed := o.Records[Probe{r.id, r.offset}]; probed && r.lag != nil {
		return record.Found
	}
	return r.behindPeer > limits.MarkerLag || r.lag != nil && *r.lag > limits.MarkerLag
}
