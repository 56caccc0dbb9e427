package stream

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	probeBytes = 256 << 10
	readBytes  = 1 << 20
	maxFetches = 40
)

// A Position is a place in a partition, and the kind of consumer that stands there.
type Position struct {
	Brokers, Topic string
	Partition      int
	Offset         int64
	ReadCommitted  bool
}

// A Record is the next record that a consumer would get.
type Record struct {
	Found bool      // false if there is nothing ahead but transaction markers and records that it may not see
	Time  time.Time // zero if the record has no timestamp
	// Newest is the latest timestamp among the records that came with it, which are all of one log segment.
	Newest time.Time
}

// KeptFrom returns the earliest time from which the record's retention can run. Kafka deletes
// a whole log segment, by its latest timestamp, so one late event does not expire before its neighbours.
func (r Record) KeptFrom() time.Time {
	if r.Newest.After(r.Time) {
		return r.Newest
	}
	return r.Time
}

// NextRecord looks for the first record at or after a position. It fails if the broker holds offsets there and sends none.
func (p *Pool) NextRecord(ctx context.Context, at Position) (Record, error) {
	for range maxFetches {
		records, next, err := p.fetch(ctx, at, probeBytes)
		switch {
		case err != nil:
			return Record{}, err
		case len(records) > 0 && records[0].Timestamp.UnixMilli() > 0:
			newest := slices.MaxFunc(records, func(a, b *kgo.Record) int { return a.Timestamp.Compare(b.Timestamp) })
			return Record{Found: true, Time: records[0].Timestamp, Newest: newest.Timestamp}, nil
		case len(records) > 0:
			return Record{Found: true}, nil
		case next <= at.Offset:
			return Record{}, nil
		}
		at.Offset = next
	}
	return Record{}, at.failed(fmt.Errorf("no record in the %d MiB before it", maxFetches*probeBytes>>20))
}

// Read returns up to most of the records from a position up to the offset to, and the offset to go on from.
// That can move on with no record, past transaction markers or what compaction has removed.
// It stays where it is only at the end of the partition, or at an open transaction.
func (p *Pool) Read(ctx context.Context, from Position, to int64, most int) (records []*kgo.Record, next int64, err error) {
	if records, next, err = p.fetch(ctx, from, readBytes); err != nil {
		return nil, from.Offset, err
	}
	for i, record := range records {
		if i == most || record.Offset >= to {
			records, next = records[:i], record.Offset
			break
		}
	}
	return records, min(max(next, from.Offset), to), nil
}

func (at Position) failed(err error) error {
	return fmt.Errorf("kafka %s, topic %s, partition %d, offset %d: %w", at.Brokers, at.Topic, at.Partition, at.Offset, err)
}
