package observe

import (
	"context"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// mostDropsPerLook leaves the other partitions of a wide table to the next looks.
const mostDropsPerLook = 4

// A keptDrop is the answer for a partition's barren offsets. One that proves nothing is asked again once there are more.
type keptDrop struct {
	Drop
	of offsets.Range
}

// markDrops gives its status to each partition that makes no row of its records.
func (r *Reading) markDrops(ctx context.Context, areServersQuick bool) {
	var kept map[int]keptDrop
	reads := mostDropsPerLook
	for i := range r.Look.Verdict.Partitions {
		p := &r.Look.Verdict.Partitions[i]
		run, consumer, isBarren := p.Barren()
		if isExplained := r.Look.Config.Filters || r.Look.Config.SplitsRecords; !isBarren || isExplained {
			continue
		}
		drop := r.watch.drops[p.ID]
		if drop.of.From != run.From {
			drop = keptDrop{}
		}
		if !drop.IsProved && drop.of != run.Range && reads > 0 {
			reads--
			drop = keptDrop{Drop: r.explainDrop(ctx, consumer, run.Range, areServersQuick), of: run.Range}
		}
		if kept == nil {
			kept = map[int]keptDrop{}
		}
		kept[p.ID] = drop
		r.markDrop(p, run, drop.Drop)
	}
	r.watch.drops = kept
}

func (r *Reading) explainDrop(ctx context.Context, consumer pinot.Consumer, barren offsets.Range, areServersQuick bool) Drop {
	query := DropQuery{Range: barren, Table: r.Look.Table, Config: r.Look.Config, Consumer: consumer, SparesServers: !areServersQuick}
	if held, isKnown := r.Look.Held(consumer.Partition); isKnown {
		query.Held = &held
	}
	return query.Explain(ctx, r.Pinot, r.Kafka)
}

// Without Kafka access, tombstones and aborted records look like dropped ones. Upsert and read_committed tables are apt to have those.
func (r *Reading) markDrop(p *health.Partition, run health.Barren, drop Drop) {
	config := r.Look.Config
	_, asksKafka := r.Look.Held(p.ID)
	mayBeEmpty := (asksKafka && !drop.IsUnread) || config.Upsert || config.StreamOf(p.ID).ReadCommitted
	p.Clue = drop.Clue
	switch {
	case drop.IsProved:
		p.MarkDropping(run, "")
	case drop.AreEmpty:
		p.MarkTombstones()
	case run.GoesOn(r.Look.Time) && !mayBeEmpty:
		p.MarkDropping(run, "; without Kafka access, tombstones would look the same")
		p.Clue.Search += " If it has none, these are tombstones, which only Kafka access can tell from dropped records."
	}
}
