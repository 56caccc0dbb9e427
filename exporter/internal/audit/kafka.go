package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

const recordsPerRead = 50_000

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
		if err != nil && !errors.Is(err, stream.ErrLeftOut) {
			a.goOnWithout("topic "+s.Topic, err)
		}
		a.retentions[index] = topic.Retention
		for partition, held := range topic.Partitions {
			id := a.config.PartitionID(index, partition)
			wanted := !s.SubsetIsGuess && (s.Partitions == nil || slices.Contains(s.Partitions, partition))
			if wanted || a.partitions[id] != nil {
				p := a.partition(id)
				p.Held = &account.Range{From: held.Start, To: held.End}
				p.Cleanup = topic.Cleanup
			}
			isRetired := !wanted && !s.SubsetIsGuess // it has old segments, and the table no longer reads it
			if p := a.partitions[id]; p != nil && !isRetired {
				p.StreamEnd = held.End
			}
		}
	}
}

// reconcile accounts for a partition, and reads from Kafka what the account asks for.
func (a *auditor) reconcile(ctx context.Context, id int) account.Result {
	p := a.partitions[id]
	err := a.probe(ctx, id, account.Reconcile(*p).Probes)
	if err == nil && a.Deep {
		err = a.count(ctx, id, account.Reconcile(*p).Counts)
	}
	if err != nil {
		a.goOnWithout(fmt.Sprint("the records of partition ", id), err)
	}
	return account.Reconcile(*p)
}

func (a *auditor) probe(ctx context.Context, id int, ranges []account.Range) error {
	for _, r := range ranges {
		found := false
		err := a.eachRecord(ctx, id, r, func(record *kgo.Record) (goOn bool) {
			found = !isTombstone(record)
			return !found
		})
		if err != nil {
			return err
		}
		a.partitions[id].HasRecord[r] = found
	}
	return nil
}

func (a *auditor) count(ctx context.Context, id int, ranges []account.Range) error {
	for _, r := range ranges {
		var records int64
		err := a.eachRecord(ctx, id, r, func(record *kgo.Record) (goOn bool) {
			if !isTombstone(record) {
				records++
			}
			return true
		})
		if err != nil {
			return err
		}
		a.partitions[id].Records[r] = records
	}
	return nil
}

// Pinot passes over a tombstone, so it does not count as a record.
func isTombstone(record *kgo.Record) bool { return record.Value == nil }

// eachRecord visits the records that Pinot's consumer would be given.
func (a *auditor) eachRecord(ctx context.Context, id int, r account.Range, visit func(*kgo.Record) (goOn bool)) error {
	source := a.config.StreamOf(id)
	_, partition := a.config.Locate(id)
	at := stream.Position{Brokers: source.Brokers, Topic: source.Topic, Partition: partition, Offset: r.From, ReadCommitted: source.ReadCommitted}
	for at.Offset < r.To {
		a.progress.show("Reading partition %d in Kafka: at offset %d, up to %d", id, at.Offset, r.To)
		records, next, err := a.Kafka.Read(ctx, at, r.To, recordsPerRead)
		if err != nil {
			return err
		}
		if next == at.Offset {
			return fmt.Errorf("topic %s cannot be read beyond offset %d, where a transaction is open", at.Topic, at.Offset)
		}
		at.Offset = next
		bytes := 0
		for _, record := range records {
			bytes += len(record.Key) + len(record.Value)
			if !visit(record) {
				return nil
			}
		}
		seconds := float64(bytes) / (a.MiBPerSecond * (1 << 20))
		if !sleep.For(ctx, time.Duration(seconds*float64(time.Second))) {
			return ctx.Err()
		}
	}
	return nil
}
