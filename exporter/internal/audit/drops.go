package audit

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

const (
	// sampleSize is the most offsets of a partition that a round reads from Kafka, to tell drops from offsets with no record.
	sampleSize = 2000
	// A lesser share is not worth that read.
	leastShare = 0.001
)

// droppedShare returns the share of a partition's recent records that became no row, where that is proved and the config does not explain it.
func (r *round) droppedShare(ctx context.Context, id int) float64 {
	t := r.trails[id]
	p := r.partitions[id]
	isCounted := p.Open != nil && !p.Unheard && p.Open.AllHeard && len(p.Open.Rows) > 0
	if p.Drops || p.Splits || !isCounted {
		return 0
	}
	rows := slices.Max(p.Open.Rows)
	if t.drops.Share(p.Open.Least, rows) < leastShare {
		return 0
	}
	if fresh := (offsets.Range{From: max(t.judged, t.drops.From()), To: p.Open.Least}); fresh.Size() > 0 {
		empty, isKnown := r.emptyOffsets(ctx, id, fresh)
		if !isKnown {
			t.drops = account.DropWindow{}
			return 0
		}
		t.drops.Excuse(empty)
		t.judged = fresh.To
	}
	return t.drops.Share(p.Open.Least, rows)
}

// emptyOffsets counts the offsets of a range that hold no record. A sample can show only that there are none.
func (r *round) emptyOffsets(ctx context.Context, id int, fresh offsets.Range) (empty int64, isKnown bool) {
	p := r.partitions[id]
	switch {
	case r.sparseRounds > 0:
		return 0, false
	case p.Held == nil:
		return 0, r.serversShowNoEmptyOffset(ctx, id)
	case fresh.From < p.Held.From:
		return 0, false
	}
	sample := fresh
	if excess := fresh.Size() - sampleSize; excess > 0 {
		if p.ReadCommitted || p.Cleanup == stream.Compacted {
			return 0, false
		}
		sample.From += rand.Int64N(excess)
		sample.To = sample.From + sampleSize
	}
	if err := r.count(ctx, id, []offsets.Range{sample}); err != nil {
		r.goOnWithout(fmt.Sprint("the records of partition ", id), err)
		return 0, false
	}
	empty = sample.Size() - p.Records[sample]
	if empty > 0 && sample != fresh {
		r.sparseRounds = mostRoundsToWait
		return 0, false
	}
	return empty, true
}

// serversShowNoEmptyOffset is for when Kafka cannot be asked. From 1.3 to 1.5, a server reports "Message loss" when a batch
// starts after a marker or after what compaction has removed. It reports nothing on a read_committed table, nor for a
// tombstone, which upsert topics are apt to have.
func (r *round) serversShowNoEmptyOffset(ctx context.Context, id int) bool {
	isFrom13 := r.look.Pause.KeepsComments
	if !isFrom13 || r.config.Upsert || r.partitions[id].ReadCommitted {
		return false
	}
	t := r.trails[id]
	wasAskedBefore := t.clue != nil
	if !wasAskedBefore && t.drops.From() < t.newest().From { // a finished segment's reports are gone
		return false
	}
	isFrom16, err := r.Pinot.IsAtLeast16(ctx)
	if err != nil {
		r.goOnWithout("Pinot's version", err)
	}
	if err != nil || isFrom16 {
		r.sparseRounds = mostRoundsToWait
		return false
	}
	jumps, err := r.Pinot.ReportedJumps(ctx, r.table, t.newest().Name)
	if err != nil {
		r.goOnWithout("the jumps that servers have reported", err)
	}
	if err != nil || len(jumps) > 0 {
		r.sparseRounds = mostRoundsToWait
		return false
	}
	return true
}
