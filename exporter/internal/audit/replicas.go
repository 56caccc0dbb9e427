package audit

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/copies"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Divergence is a consuming segment whose replicas hold different rows for the same offsets.
type Divergence struct {
	Segment string `json:"segment"`
	Fewest  int64  `json:"fewest_rows"`
	Most    int64  `json:"most_rows"`

	partition int
}

// compareReplicas counts every replica of the consuming segments.
func (r *round) compareReplicas(ctx context.Context) {
	var segments []facts.Segment
	for id := range r.trails {
		if r.sightingOf(id) != nil {
			segments = append(segments, facts.Segment{Segment: r.open[id].Segment})
		}
	}
	counts, err := r.cluster().CountCopies(ctx, r.table, segments)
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
		r.open[id] = newOpenSegment(segment, consumers, counts[segment.Name], r.look.Time)
	}
	r.hasCompared = true
}

// noteConsumingCopies takes a partition's findings. Only a comparison of all replicas ends a divergence.
func (r *round) noteConsumingCopies(id int, findings []account.Finding) {
	sighting := r.sightingOf(id)
	if !r.hasCompared || sighting == nil || !sighting.AllHeard {
		return
	}
	name := r.open[id].Name
	delete(r.diverged, name)
	for _, f := range findings {
		if f.Kind == account.ReplicasDiverged {
			r.diverged[name] = Divergence{Segment: name, Fewest: slices.Min(f.Rows), Most: slices.Max(f.Rows), partition: id}
		}
	}
}

// handOverDivergences forgets those of the segments that have been committed, once the finished copies have been compared.
// A commit need not end a difference, since replicas at the same offset each build their own copy.
func (r *round) handOverDivergences() {
	maps.DeleteFunc(r.diverged, func(name string, d Divergence) bool {
		t := r.trails[d.partition]
		isConsuming := t != nil && t.isOpen && t.newest().Name == name
		return !isConsuming && !r.replicas.Awaits(name)
	})
}

func (r *round) comparer() *observe.Comparer {
	comparer := r.cluster().NewComparer(r.look)
	comparer.Pinot = r.Pinot
	return comparer
}

// followCopies is the part that runs at every poll.
func (r *round) followCopies(ctx context.Context) {
	if r.trails == nil {
		return
	}
	for _, s := range r.committed {
		r.replicas.NoteCommit(s, r.look.Ideal.Newest[s.Partition].Replicas)
	}
	hasChanged := r.replicas.Step(ctx, r.comparer())
	r.isUrgent = r.isUrgent || hasChanged
}

// readSigns comes before the history, as it may call for that.
func (r *round) readSigns(ctx context.Context) {
	if r.trails == nil {
		return
	}
	need, err := r.replicas.Round(ctx, r.comparer())
	r.withoutCopies(err)
	r.hasChanged = r.hasChanged || need.Soon
	if need.Thorough {
		r.nextThorough = time.Time{}
	}
}

// examineCopies is for an audit or a check, which has no later round. It takes a look of its own, as the keys need fresh offsets.
func (a *auditor) examineCopies(ctx context.Context) copies.Report {
	a.progress.show("Comparing the replicas")
	cluster := a.cluster()
	look := cluster.Watch(a.Table).Look(ctx)
	if look.Failure != "" {
		return copies.Report{Err: errors.New(look.Error)}
	}
	comparer := cluster.NewComparer(look)
	depth := observe.LastSegments
	if a.Deep {
		depth = observe.EverySegment
		comparer.Rests = true
	}
	return comparer.Examine(ctx, a.finished, depth)
}

func (a *auditor) withoutCopies(err error) {
	if err != nil {
		a.goOnWithout("the copies of the segments", err)
	}
}
