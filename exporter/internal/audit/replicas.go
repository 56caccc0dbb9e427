package audit

import (
	"cmp"
	"context"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Divergence is a segment whose replicas hold different rows for the same offsets.
type Divergence struct {
	Segment string `json:"segment"`
	Fewest  int64  `json:"fewest_rows"`
	Most    int64  `json:"most_rows"`

	partition int
	ideal     pinot.Segment
}

// compareReplicas counts every replica of the consuming segments, and of the finished ones that have been seen to differ.
// A commit does not end a difference, since replicas at the same offset each build their own copy.
func (r *round) compareReplicas(ctx context.Context) {
	var segments, finished []facts.Segment
	for id := range r.trails {
		if r.sightingOf(id) != nil {
			segments = append(segments, facts.Segment{Segment: r.open[id].Segment})
		}
	}
	for name, d := range r.diverged {
		if t := r.trails[d.partition]; t == nil || !t.isOpen || t.newest().Name != name {
			finished = append(finished, facts.Segment{Segment: d.ideal})
		}
	}
	copies, err := r.cluster().CountCopies(ctx, r.table, append(segments, finished...))
	var after pinot.Consumers
	if err == nil {
		after, err = r.Pinot.Consumers(ctx, r.table)
	}
	if err != nil {
		r.goOnWithout("the rows of each replica", err)
		return
	}
	for id := range r.trails {
		if r.sightingOf(id) == nil {
			continue
		}
		segment := r.open[id].Segment
		consumers := r.look.ConsumersOf(id)
		for _, consumer := range after.List {
			if consumer.Segment == segment.Name {
				consumers = append(consumers, consumer)
			}
		}
		r.open[id] = newOpenSegment(segment, consumers, copies[segment.Name], r.look.Time)
	}
	r.hasCompared = true
	for _, segment := range finished {
		r.noteFinishedCopies(segment.Name, copies[segment.Name])
	}
}

func (r *round) noteFinishedCopies(segment string, copies []pinot.Copy) {
	if len(copies) < 2 {
		delete(r.diverged, segment)
		return
	}
	d := r.diverged[segment]
	byRows := func(a, b pinot.Copy) int { return cmp.Compare(a.Rows, b.Rows) }
	d.Fewest = slices.MinFunc(copies, byRows).Rows
	d.Most = slices.MaxFunc(copies, byRows).Rows
	r.diverged[segment] = d
}

// noteConsumingCopies takes a partition's findings. Only a comparison of all replicas ends a divergence.
func (r *round) noteConsumingCopies(id int, findings []account.Finding) {
	sighting := r.sightingOf(id)
	if !r.hasCompared || sighting == nil || !sighting.AllHeard {
		return
	}
	ideal := r.open[id].Segment
	delete(r.diverged, ideal.Name)
	for _, f := range findings {
		if f.Kind == account.ReplicasDiverged {
			r.diverged[ideal.Name] = Divergence{Segment: ideal.Name, Fewest: slices.Min(f.Rows), Most: slices.Max(f.Rows), partition: id, ideal: ideal}
		}
	}
}
