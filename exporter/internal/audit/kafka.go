package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// readTopics also adds the partitions of which Pinot has no segment.
func (a *auditor) readTopics(ctx context.Context) {
	if a.Kafka == nil {
		return
	}
	a.progress.show("Reading Kafka's offsets")
	for index, s := range a.config.Streams {
		if s.TopicIsGuess { // another topic's offsets would be worse than none
			a.goOnWithout("topic "+s.Topic, errors.New("its name is a placeholder, and the servers' value is not known"))
			continue
		}
		topic, err := a.Kafka.Topic(ctx, s.Brokers, s.Topic)
		if errors.Is(err, stream.ErrLeftOut) {
			a.isLeftOut = true
		} else if err != nil {
			a.goOnWithout("topic "+s.Topic, err)
		}
		a.retentions[index] = topic.Retention
		for partition, held := range topic.Partitions {
			id := a.config.PartitionID(index, partition)
			wanted := !s.SubsetIsGuess && (s.Partitions == nil || slices.Contains(s.Partitions, partition))
			if wanted || a.partitions[id] != nil {
				p := a.partition(id)
				p.Held = &held
				p.Cleanup = topic.Cleanup
			}
			isRetired := !wanted && !s.SubsetIsGuess // it has old segments, and the table no longer reads it
			if p := a.partitions[id]; p != nil && !isRetired {
				p.StreamEnd = held.To
			}
		}
	}
}

// reconcile accounts for a partition, and reads from Kafka what the account asks for.
func (a *auditor) reconcile(ctx context.Context, id int) account.Result {
	p := a.partitions[id]
	first := account.Reconcile(*p)
	for _, offset := range first.Events {
		p.EventAt[offset] = a.witness(ctx, id, offsets.Range{From: offset, To: offset + 1}).Event
	}
	if len(first.Events) > 0 {
		first = account.Reconcile(*p)
	}
	if slices.ContainsFunc(first.Findings, mayHaveMovedOffline) {
		p.Hybrid = a.readOfflineHalf(ctx).Exists
	}
	err := a.probe(ctx, id, first.Probes)
	switch {
	case err != nil:
	case a.Deep:
		err = a.count(ctx, id, account.Reconcile(*p).Counts)
	case a.isQuick:
		err = a.count(ctx, id, a.affordable(account.Reconcile(*p).Counts))
	}
	if err != nil {
		a.goOnWithout(fmt.Sprint("the records of partition ", id), err)
	}
	return account.Reconcile(*p)
}

var earlyDeletions = []account.Kind{account.OldestDeleted, account.OldestUnknown, account.RetentionTookNew, account.MaybeRetention}

func mayHaveMovedOffline(f account.Finding) bool {
	return slices.Contains(earlyDeletions, f.Kind)
}

func (a *auditor) probe(ctx context.Context, id int, ranges []offsets.Range) error {
	for _, r := range ranges {
		found, err := stream.HasRecord(ctx, pacedReader{a, id}, stream.PositionOf(a.config, id, r.From), r.To)
		if err != nil {
			return err
		}
		a.partitions[id].HasRecord[r] = found
	}
	return nil
}

func (a *auditor) count(ctx context.Context, id int, ranges []offsets.Range) error {
	decodesJSON := a.config.StreamOf(id).Decoder.Expects == pinot.PlainJSON
	for _, r := range ranges {
		var count int64
		var undecodable account.Scatter
		for record, err := range a.records(ctx, id, r) {
			if err != nil {
				return err
			}
			if stream.IsTombstone(record) {
				continue
			}
			count++
			if decodesJSON && stream.IsNotJSON(record) {
				undecodable.Add(account.Scatter{Count: 1, Span: offsets.Range{From: record.Offset, To: record.Offset + 1}})
			}
		}
		a.partitions[id].Records[r] = count
		a.partitions[id].Undecodable[r] = undecodable
	}
	return nil
}

func (a *auditor) records(ctx context.Context, id int, r offsets.Range) iter.Seq2[*kgo.Record, error] {
	return stream.Records(ctx, pacedReader{a, id}, stream.PositionOf(a.config, id, r.From), r.To)
}

// A pacedReader reads one partition within the cap on bytes a second, and shows how far it is.
type pacedReader struct {
	auditor *auditor
	id      int
}

func (p pacedReader) Read(ctx context.Context, from stream.Position, to int64, most int) ([]*kgo.Record, int64, error) {
	p.auditor.progress.show("Reading partition %d in Kafka: at offset %d, up to %d", p.id, from.Offset, to)
	records, next, err := p.auditor.Kafka.Read(ctx, from, to, most)
	bytes := 0
	for _, record := range records {
		bytes += len(record.Key) + len(record.Value)
	}
	seconds := float64(bytes) / (p.auditor.MiBPerSecond * (1 << 20))
	sleep.For(ctx, time.Duration(seconds*float64(time.Second)))
	return records, next, cmp.Or(err, ctx.Err())
}
