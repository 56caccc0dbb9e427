package stream

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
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

// PositionOf takes Pinot's id of a partition. That is then read as Pinot would read it, with or without aborted transactions.
func PositionOf(config pinot.TableConfig, id int, offset int64) Position {
	source := config.StreamOf(id)
	_, partition := config.Locate(id)
	return Position{Brokers: source.Brokers, Topic: source.Topic, Partition: partition, Offset: offset, ReadCommitted: source.ReadCommitted}
}

// A Record is the next record that a consumer would get.
type Record struct {
	Found bool      // false if there is nothing ahead but transaction markers and records that it may not see
	Time  time.Time // zero if the record has no timestamp
	// Newest is the latest timestamp among the records that came with it, which are all of one log segment.
	Newest time.Time
	// Reach is a fetch size, in bytes, that gets from the position to the record in one go. It is 0 if a small fetch does.
	Reach int
	// Offset is beyond the position if markers or compaction have left a gap.
	Offset int64
}

// OutOfReach is the Reach of a record that no fetch gets to, as when it lies in a later log segment than the position.
const OutOfReach = math.MaxInt32

// fetchSizes run from the default of Kafka's client to just below its default limit for a whole reply.
var fetchSizes = []int32{1 << 20, 4 << 20, 16 << 20, 48 << 20}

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
	search := at
	bytes := int32(probeBytes)
	for range maxFetches {
		records, next, err := p.fetch(ctx, search, bytes)
		switch {
		case err != nil:
			return Record{}, err
		case len(records) > 0:
			record := firstOf(records)
			record.Offset = records[0].Offset
			if search != at {
				record.Reach, err = p.reach(ctx, at)
			}
			return record, err
		case next <= search.Offset:
			return Record{}, nil
		}
		search.Offset = next
		bytes = readBytes
	}
	return Record{}, search.failed(fmt.Errorf("no record in the %d fetches before it", maxFetches))
}

func firstOf(records []*kgo.Record) Record {
	if records[0].Timestamp.UnixMilli() <= 0 {
		return Record{Found: true}
	}
	newest := slices.MaxFunc(records, func(a, b *kgo.Record) int { return a.Timestamp.Compare(b.Timestamp) })
	return Record{Found: true, Time: records[0].Timestamp, Newest: newest.Timestamp}
}

// reach tries ever larger fetches from a position, until one brings a record.
func (p *Pool) reach(ctx context.Context, at Position) (int, error) {
	for _, bytes := range fetchSizes {
		records, _, err := p.fetch(ctx, at, bytes)
		if err != nil || len(records) > 0 {
			return int(bytes), err
		}
	}
	return OutOfReach, nil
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

// A Reader reads as Pool.Read does.
type Reader interface {
	Read(ctx context.Context, from Position, to int64, most int) (records []*kgo.Record, next int64, err error)
}

// Records yields the records from a position up to the offset to. A failure is the last thing that it yields.
func Records(ctx context.Context, reader Reader, from Position, to int64) iter.Seq2[*kgo.Record, error] {
	return func(yield func(*kgo.Record, error) bool) {
		for at := from; at.Offset < to; {
			records, next, err := reader.Read(ctx, at, to, math.MaxInt)
			if err == nil && next == at.Offset {
				err = fmt.Errorf("topic %s cannot be read beyond offset %d, where a transaction is open", at.Topic, at.Offset)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, record := range records {
				if !yield(record, nil) {
					return
				}
			}
			at.Offset = next
		}
	}
}

// HasRecord reports whether anything from a position up to the offset to could become a row.
func HasRecord(ctx context.Context, reader Reader, from Position, to int64) (bool, error) {
	for record, err := range Records(ctx, reader, from, to) {
		if err != nil || !IsTombstone(record) {
			return err == nil, err
		}
	}
	return false, nil
}

// IsTombstone reports whether a record has no value. Pinot passes over such a one, so no table lacks it.
func IsTombstone(record *kgo.Record) bool { return record.Value == nil }
