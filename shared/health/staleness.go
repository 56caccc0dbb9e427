package health

import (
	"cmp"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	// exactWithin is how close to the truth the Figure of an exact Staleness is.
	exactWithin = 20 * time.Second
	// nextLookWithin allows for the first polls, which are up to one and a half intervals apart.
	nextLookWithin = 25 * time.Second
)

// A Staleness says for how long the oldest record that a query may lack has waited. The zero value is unknown.
type Staleness struct {
	// AtLeast is 0 unless a record is shown to wait. AtMost is void unless HasMost.
	AtLeast, AtMost time.Duration
	HasMost         bool
	// IsExact means that Kafka has been asked, and that the bounds are close enough for a Figure.
	IsExact bool
	// Grows means that nobody is seen to read on.
	Grows bool
}

// Figure is for one that is exact. It errs on the high side, as far as it may.
func (s Staleness) Figure() time.Duration { return min(s.AtMost, s.AtLeast+exactWithin) }

// String gives what is best known of one that is not 0.
func (s Staleness) String() string {
	switch {
	case s.IsExact:
		return s.Figure().Round(time.Second).String()
	case s.AtLeast > 0 || !s.HasMost:
		return "at least " + s.AtLeast.Truncate(time.Second).String()
	}
	return "at most " + (s.AtMost + time.Second - 1).Truncate(time.Second).String()
}

// After returns what it is some time after its observation. Once the next look is overdue, the partition may have stopped, or read on.
func (s Staleness) After(elapsed time.Duration) Staleness {
	isOverdue := elapsed > nextLookWithin
	if s.Grows || isOverdue {
		s.AtMost += elapsed
	}
	if s.Grows && s.AtLeast > 0 {
		s.AtLeast += min(elapsed, nextLookWithin)
	}
	s.IsExact = s.IsExact && !isOverdue && s.hasFigure()
	return s
}

// StalenessAfter is that of the worst partition, some time after the observation.
func (t Table) StalenessAfter(elapsed time.Duration) Staleness {
	worst := Staleness{HasMost: len(t.Partitions) > 0}
	someIsExact := false
	for i := range t.Partitions {
		if p := &t.Partitions[i]; !p.Backfill {
			s := p.Staleness.After(elapsed)
			worst.AtLeast = max(worst.AtLeast, s.AtLeast)
			worst.AtMost = max(worst.AtMost, s.AtMost)
			worst.HasMost = worst.HasMost && s.HasMost
			someIsExact = someIsExact || s.IsExact
		}
	}
	worst.IsExact = someIsExact && worst.hasFigure()
	return worst
}

func (s Staleness) hasFigure() bool { return s.HasMost && s.AtMost-s.AtLeast <= 2*exactWithin }

func (s Staleness) isNarrow() bool { return s.HasMost && s.AtMost-s.AtLeast <= exactWithin }

// A front is the first offset whose record a replica does not serve.
type front struct {
	offset int64
	// consumer stands there, or stood there when it was last reported. It is nil where the committed segments end.
	consumer *pinot.Consumer
	moved    bool
	// isFirst means that no earlier look says whether it moves. mayBeAsleep means that a rate limit accounts for its standing.
	isFirst, mayBeAsleep bool
}

// frontOf takes the last report of a replica that is silent.
func (h *History) frontOf(o *Observation, id int, server string, r Replica) (f front, isKnown bool) {
	f.consumer = cmp.Or(r.Consumer, working(h.reported(id, server), o.Config.Pauseless))
	if f.consumer == nil {
		return f, false
	}
	f.offset, isKnown = f.consumer.Offset.Number()
	f.moved = r.Activity == Moving
	f.isFirst = h.previous.IsZero()
	f.mayBeAsleep = r.Waited != nil && *r.Waited < sleepsAllowed*h.topicSleep(o, id)
	return f, isKnown
}

// fronts has where the replicas of a partition stand that are furthest behind.
type fronts struct {
	// sure is among those that queries reach. doubtful is among those that are silent, or that the broker may leave out.
	sure, doubtful       front
	hasSure, hasDoubtful bool
	// someIsUnseen means that nothing says where some replica stands.
	someIsUnseen bool
}

func (f fronts) areNone() bool { return !f.hasSure && !f.hasDoubtful && !f.someIsUnseen }

func (h *History) frontsOf(o *Observation, p *Partition) (f fronts) {
	for server, state := range o.Ideal.Newest[p.ID].Replicas {
		r := p.replicaOn(server)
		if p.Status == Paused { // it is not judged, and reads on until its commit
			r.Consumer = working(o.Consumers.Of(p.ID, server), o.Config.Pauseless)
		}
		if state != pinot.Consuming || o.Servers[server].Restarting || (r.Consumer == nil && o.servesNoNewRows(p.ID, server)) {
			continue
		}
		at, isKnown := h.frontOf(o, p.ID, server, r)
		isSure := r.Consumer != nil && r.Activity != Restarting && r.Activity != Rebalancing
		switch {
		case !isKnown:
			f.someIsUnseen = true
		case isSure && (!f.hasSure || at.offset < f.sure.offset):
			f.sure = at
			f.hasSure = true
		case !isSure && (!f.hasDoubtful || at.offset < f.doubtful.offset):
			f.doubtful = at
			f.hasDoubtful = true
		}
	}
	if f.areNone() {
		f.sure.offset, f.hasSure = o.firstUnserved(p.ID)
	}
	// A pause reads no metadata without Kafka access. But it has committed what was served before.
	if served := h.partition(p.ID).served; f.areNone() && served != 0 && isSealed(o.Ideal.Newest[p.ID]) {
		f.doubtful.offset = served
		f.hasDoubtful = true
	}
	return f
}

// servesNoNewRows needs proof. The external view is read after the ideal state, and may have gone on to the next segment.
func (o *Observation) servesNoNewRows(id int, server string) bool {
	isComparable := o.External.Newest != nil && o.External.Newest[id].Sequence <= o.Ideal.Newest[id].Sequence
	state := o.ExternalState(id, server)
	return o.Servers[server].Down || (isComparable && state != pinot.Consuming && state != pinot.Online)
}

// firstUnserved is for a partition of which queries reach no consuming segment. The rows that were only in memory are gone.
func (o *Observation) firstUnserved(id int) (int64, bool) {
	newest, isPresent := o.Ideal.Newest[id]
	if !isPresent {
		held, isKnown := o.Held(id)
		return held.From, isKnown
	}
	metadata := o.Segments[newest.Name]
	if end, hasEnded := metadata.End.Number(); hasEnded && metadata.Status != pinot.InProgress {
		return end, true
	}
	return metadata.Start.Number()
}

// judgeStaleness follows the judgement of the replicas.
func (h *History) judgeStaleness(o *Observation, limits Limits, p *Partition) (s Staleness) {
	track := h.partition(p.ID)
	f := h.frontsOf(o, p)
	if f.hasSure {
		track.served = f.sure.offset
	}
	w := waits{Observation: o, limits: limits, partition: p}
	if w.end, w.knowsEnd = o.endOf(p); w.knowsEnd {
		slowest := f.doubtful.offset
		if f.hasSure {
			slowest = f.sure.offset
		}
		track.ends = track.ends.add(w.end, o.Time, slowest)
	}
	w.ends = track.ends
	switch {
	case p.Backfill:
		return Staleness{}
	case f.hasSure:
		s = w.at(f.sure)
	case f.hasDoubtful:
		s.HasMost = true
	}
	if f.hasDoubtful && (!f.hasSure || f.doubtful.offset < f.sure.offset) {
		doubtful := w.at(f.doubtful)
		s.AtMost = max(s.AtMost, doubtful.AtMost)
		s.HasMost = s.HasMost && doubtful.HasMost
		s.Grows = s.Grows || (!f.hasSure && doubtful.Grows)
	}
	s.HasMost = s.HasMost && !f.someIsUnseen
	_, asksKafka := o.Held(p.ID)
	isSureEnough := s.isNarrow() || !f.hasDoubtful // a silent replica may be current, and is not shown as late on a guess
	s.IsExact = asksKafka && s.hasFigure() && isSureEnough
	return s
}

// endOf prefers a server's word, which is of the same moment as its offset.
func (o *Observation) endOf(p *Partition) (end int64, isKnown bool) {
	for i := range p.Replicas {
		if upstream := p.Replicas[i].Upstream; upstream != nil {
			end = max(end, *upstream)
			isKnown = true
		}
	}
	if isKnown {
		return end, true
	}
	held, isKnown := o.Held(p.ID)
	return held.To, isKnown
}
