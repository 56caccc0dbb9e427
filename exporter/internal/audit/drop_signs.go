package audit

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	// pollsAfterOnset brings the next round forward, so that a new drop is measured over a span that lies wholly in it.
	pollsAfterOnset = 4
	// leastOnset is more than the time between the offsets and the count can make of a busy partition.
	leastOnset = 0.005
)

// A dropTrend has what a round has seen of a partition's offsets with no row. It proves nothing, and only says when to look closely.
type dropTrend struct {
	segment            string
	reached, shortfall int64
	share              float64
}

// next takes the next round's sighting. It reports whether the share has risen sharply.
func (d *dropTrend) next(segment account.Segment, reached, shortfall int64) (hasRisen bool) {
	before := *d
	if before.segment != segment.Name {
		before = dropTrend{reached: segment.From, share: before.share}
	}
	*d = dropTrend{segment: segment.Name, reached: reached, shortfall: shortfall}
	if read := reached - before.reached; read > 0 {
		d.share = float64(shortfall-before.shortfall) / float64(read)
	}
	const sharply = 1.5
	return d.share >= leastOnset && d.share > sharply*before.share
}

// markDrops reads the offsets right after the count, if some became no row. Those of the next poll would hide a tenth of a round's drops.
func (r *round) markDrops(ctx context.Context) {
	var dropping []int
	for id, t := range r.trails {
		sighting := r.sightingOf(id)
		if rules := r.rules(id); rules.Drops || rules.Splits || sighting == nil || len(sighting.Rows) == 0 {
			continue
		}
		r.hasOnset = t.trend.next(*t.newest(), sighting.Least, t.shortfall(sighting)) || r.hasOnset
		if t.trend.share >= leastOnset {
			dropping = append(dropping, id)
		}
	}
	if len(dropping) == 0 || r.sparseRounds > 0 {
		r.hasOnset = false
		return
	}
	after, err := r.Pinot.Consumers(ctx, r.table)
	if err != nil { // the next poll's offsets serve
		return
	}
	for _, id := range dropping {
		open := r.open[id]
		consumers := slices.DeleteFunc(slices.Clone(after.List), func(c pinot.Consumer) bool { return c.Segment != open.Name })
		if later := newOpenSegment(open.Segment, slices.Concat(consumers, consumers), nil, r.look.Time).sighting; later != nil && later.AllHeard {
			r.trails[id].drops.Mark(later.Most, slices.Max(open.sighting.Rows))
			r.trails[id].isMarked = true
		}
	}
}

// fall is for a table whose config lets a record become any number of rows. It compares a partition with its own past.
func (r *round) fall(id int) (_ float64, isMeasured bool) {
	t := r.trails[id]
	p := r.partitions[id]
	isCounted := p.Open != nil && !p.Unheard && p.Open.AllHeard && len(p.Open.Rows) > 0
	mayVary := r.config.DropsRecords() || p.Splits
	if !mayVary || r.config.StreamOf(id).Backfill {
		return 0, true
	}
	if !isCounted { // as just after a commit: it proves no recovery
		return 0, false
	}
	whole := account.Yield{Rows: slices.Max(p.Open.Rows), Offsets: p.Open.Least - t.newest().From}
	recent := t.drops.Recent(p.Open.Least, whole.Rows)
	earlier := account.Yield{Rows: whole.Rows - recent.Rows, Offsets: whole.Offsets - recent.Offsets}
	// A rollup makes ever fewer new rows as its segment fills, so only whole segments compare.
	if r.config.Rollup {
		return whole.FallFrom(t.usual), true
	}
	usual := cmp.Or(t.usual, earlier)
	if fall := recent.FallFrom(usual); fall > 0 || recent.Rows > 0 {
		return fall, true
	}
	return whole.FallFrom(t.usual), true // a filter that lets little through needs a longer span
}

// explainDrop keeps its answer for as long as the drop lasts, so that an alert's text stands still.
func (r *round) explainDrop(ctx context.Context, id int, isDropping bool) *health.Clue {
	t := r.trails[id]
	switch {
	case !isDropping:
		t.clue = nil
	case t.clue == nil:
		recent := offsets.Range{From: t.drops.From(), To: r.partitions[id].Open.Least}
		t.clue = new(r.whyDropped(ctx, r.look.ConsumersOf(id), recent))
	}
	return t.clue
}

func (a *auditor) whyDropped(ctx context.Context, consumers []pinot.Consumer, dropped offsets.Range) health.Clue {
	if len(consumers) == 0 {
		return health.Clue{}
	}
	query := observe.DropQuery{Range: dropped, Table: a.Table, Config: a.config, Consumer: consumers[0]}
	if a.Kafka != nil {
		query.Held = a.partitions[query.Consumer.Partition].Held
	}
	return query.Explain(ctx, a.Pinot, a.Kafka).Clue
}

// explainFindings is for an audit or a check.
func (a *auditor) explainFindings(ctx context.Context, id int, findings []account.Finding) {
	for i, f := range findings {
		if f.Kind != account.RowsDropped && f.Kind != account.RecordsUndecodable {
			continue
		}
		clue := a.whyDropped(ctx, a.firstLook.ConsumersOf(id), f.Range)
		why := clue.Search
		if clue.HasException() {
			why = "Pinot's last exception is " + clue.Exception.String() + ". " + why
		}
		findings[i].Evidence = strings.Trim(f.Evidence+". "+why, ". ")
	}
}
