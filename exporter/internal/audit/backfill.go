package audit

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/copymark"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

func (a *auditor) backfillPartition() (id int, exists bool) {
	index := slices.IndexFunc(a.config.Streams, func(s pinot.Stream) bool { return s.Backfill })
	return a.config.PartitionID(index, 0), index >= 0
}

// A copyIndex has the records that have reached Pinot through the backfill stream, by the marks on their copies.
type copyIndex struct {
	topic string
	// read is the part of the backfill topic that has been searched.
	read            offsets.Range
	copied, covered map[int][]offsets.Range // by the partition that they came from
	unmarked        bool
	// coversOnly saves memory. The offsets between copies, which held no record, then count as copied.
	coversOnly bool
}

// searchBackfill is for the audit, which reads the backfill topic only with --deep, and for a check.
func (a *auditor) searchBackfill(ctx context.Context) {
	id, exists := a.backfillPartition()
	if !exists || a.partitions[id] == nil {
		return
	}
	isUsed := account.Reconcile(*a.partitions[id]).ReadTo > 0
	for _, p := range a.partitions {
		if p.Backfill != nil {
			p.Backfill.Used = isUsed
		}
	}
	if a.Deep || a.isQuick {
		a.readBackfill(ctx, &copyIndex{})
	}
}

// readBackfill brings an index up to where Pinot has read, and gives each partition its share.
func (a *auditor) readBackfill(ctx context.Context, index *copyIndex) {
	id, exists := a.backfillPartition()
	backfill := a.partitions[id]
	if !exists || backfill == nil || backfill.Held == nil || !a.lacksRecords() {
		return
	}
	index.follow(a.config.StreamOf(id).Topic, *backfill.Held)
	unsearched := offsets.Range{From: index.read.To, To: account.Reconcile(*backfill).ReadTo}.Within(*backfill.Held)
	for record, err := range a.records(ctx, id, unsearched) {
		if err != nil {
			a.goOnWithout("the backfill topic", err)
			return
		}
		index.add(record, a.config)
	}
	index.read.To = max(index.read.To, unsearched.To)
	if backfill.Unheard { // Pinot may have read further
		return
	}
	for source, p := range a.partitions {
		if p.Backfill == nil {
			continue
		}
		p.Backfill = index.backfillOf(source)
		if index.read.From > 0 {
			p.Backfill.TrimmedBefore = time.Now().Add(-a.keptLonger(id, source))
		}
	}
}

// follow starts again if the topic is another one, and passes over what it has dropped.
func (x *copyIndex) follow(topic string, held offsets.Range) {
	if x.topic != topic || x.read.To > held.To {
		*x = copyIndex{topic: topic, copied: map[int][]offsets.Range{}, covered: map[int][]offsets.Range{}, coversOnly: x.coversOnly}
	}
	if x.read.To < held.From {
		x.read = offsets.Range{From: held.From, To: held.From}
	}
}

func (x *copyIndex) add(record *kgo.Record, config pinot.TableConfig) {
	x.read.To = record.Offset + 1
	mark, marked := copymark.Of(record)
	x.unmarked = x.unmarked || !marked
	if !marked || mark.Topic != config.StreamOf(mark.Partition).Topic {
		return
	}
	x.covered[mark.Partition] = extend(x.covered[mark.Partition], mark.Range)
	if !x.coversOnly && !stream.IsTombstone(record) {
		x.copied[mark.Partition] = extend(x.copied[mark.Partition], offsets.Range{From: mark.To - 1, To: mark.To})
	}
}

func (x *copyIndex) backfillOf(source int) *account.Backfill {
	backfill := &account.Backfill{
		Read:     true,
		Copied:   offsets.NewSet(x.copied[source]...),
		Covered:  offsets.NewSet(x.covered[source]...),
		Unmarked: x.unmarked,
	}
	if x.coversOnly {
		backfill.Copied = backfill.Covered
	}
	return backfill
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

func (a *auditor) lacksRecords() bool {
	mayBeBackfilled := func(f account.Finding) bool {
		return f.Kind == account.MaybeBackfilled || f.Kind.Explain().Weight == account.Lack
	}
	mayBeDropped := func(f account.Finding) bool { return f.Kind == account.RowsShort || f.Kind == account.ShortTransaction }
	for _, p := range a.partitions {
		findings := account.Reconcile(*p).Findings
		isSource := p.Backfill != nil
		if slices.ContainsFunc(findings, mayBeBackfilled) || (isSource && slices.ContainsFunc(findings, mayBeDropped)) {
			return true
		}
	}
	return false
}

// extend keeps a run of consecutive copies as one range.
func extend(ranges []offsets.Range, next offsets.Range) []offsets.Range {
	if last := len(ranges) - 1; last >= 0 && ranges[last].To == next.From {
		ranges[last].To = next.To
		return ranges
	}
	return append(ranges, next)
}
