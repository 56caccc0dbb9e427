package stream

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

const recordsPerRead = 50_000

// A Reader reads as Pool.Read does.
type Reader interface {
	Read(ctx context.Context, from Position, to int64, most int) (records []*kgo.Record, next int64, err error)
}

// EachRecord visits the records from a position up to the offset to.
func EachRecord(ctx context.Context, reader Reader, at Position, to int64, visit func(*kgo.Record) (goOn bool)) error {
	for at.Offset < to {
		records, next, err := reader.Read(ctx, at, to, recordsPerRead)
		if err != nil {
			return err
		}
		if next == at.Offset {
			return fmt.Errorf("topic %s cannot be read beyond offset %d, where a transaction is open", at.Topic, at.Offset)
		}
		for _, record := range records {
			if !visit(record) {
				return nil
			}
		}
		at.Offset = next
	}
	return nil
}

// HasRecord reports whether anything from a position up to the offset to could become a row.
func HasRecord(ctx context.Context, reader Reader, at Position, to int64) (found bool, err error) {
	err = EachRecord(ctx, reader, at, to, func(record *kgo.Record) (goOn bool) {
		found = !IsTombstone(record)
		return !found
	})
	return found, err
}

// IsTombstone reports whether a record has no value. Pinot passes over such a one, so no table lacks it.
func IsTombstone(record *kgo.Record) bool { return record.Value == nil }
