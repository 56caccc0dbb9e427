package audit

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/copymark"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

func (a *auditor) backfillPartition() (id int, exists bool) {
	index := slices.IndexFunc(a.config.Streams, func(s pinot.Stream) bool { return s.Backfill })
	return a.config.PartitionID(index, 0), index >= 0
}

// readBackfill finds the records that have reached Pinot through the backfill stream, by the marks on their copies.
func (a *auditor) readBackfill(ctx context.Context) {
	id, exists := a.backfillPartition()
	backfill := a.partitions[id]
	if !a.Deep || !exists || backfill == nil || backfill.Held == nil || backfill.Unheard || !a.hasGaps() {
		return
	}
	copied := map[int][]account.Range{}
	covered := map[int][]account.Range{}
	unmarked := false
	readByPinot := backfill.Held.Below(account.Reconcile(*backfill).ReadTo)
	err := a.eachRecord(ctx, id, readByPinot, func(record *kgo.Record) (goOn bool) {
		mark, marked := copymark.Of(record)
		unmarked = unmarked || !marked
		if !marked || mark.Topic != a.config.StreamOf(mark.Partition).Topic {
			return true
		}
		covered[mark.Partition] = extend(covered[mark.Partition], account.Range{From: mark.From, To: mark.To})
		if !isTombstone(record) {
			copied[mark.Partition] = extend(copied[mark.Partition], account.Range{From: mark.To - 1, To: mark.To})
		}
		return true
	})
	if err != nil {
		a.goOnWithout("the backfill topic", err)
		return
	}
	for source, p := range a.partitions {
		if p.Backfill == nil {
			continue
		}
		p.Backfill = &account.Backfill{Read: true, Copied: account.NewSet(copied[source]...), Covered: account.NewSet(covered[source]...), Unmarked: unmarked}
		if backfill.Held.From > 0 {
			p.Backfill.TrimmedBefore = time.Now().Add(-a.keptLonger(id, source))
		}
	}
}

// keptLonger returns how long a copy is known to outlive its record. It keeps the record's timestamp.
func (a *auditor) keptLonger(backfill, source int) time.Duration {
	backfillStream, _ := a.config.Locate(backfill)
	sourceStream, _ := a.config.Locate(source)
	if a.retentions[sourceStream] == 0 {
		return 0
	}
	return max(0, a.retentions[backfillStream]-a.retentions[sourceStream])
}

func (a *auditor) hasGaps() bool {
	mayBeBackfilled := func(f account.Finding) bool {
		return f.Kind == account.MaybeBackfilled
	}
	for _, p := range a.partitions {
		if slices.ContainsFunc(account.Reconcile(*p).Findings, mayBeBackfilled) {
			return true
		}
	}
	return false
}

// extend keeps a run of consecutive copies as one range.
func extend(ranges []account.Range, next account.Range) []account.Range {
	if last := len(ranges) - 1; last >= 0 && ranges[last].To == next.From {
		ranges[last].To = next.To
		return ranges
	}
	return append(ranges, next)
}
