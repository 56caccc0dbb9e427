package topics

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/copymark"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// Until it has got a record, a consumer of Pinot 1.5 goes back to its offset at each poll. So it stops for good where
// one fetch brings only markers and aborted records. Kafka ends a fetch at its size, and at the end of a log segment.
// Two things keep a record within reach of every offset: transactions are small, and spacers lie between them.
//
// Spacers are few, because a replica that has to catch up to a commit fails if it passes one at the segment's very end.

// transactionBytes leaves room in a fetch for the markers and the spacer around a transaction.
// A larger fetch size in the config does not count, as a running consumer keeps the size that it began with.
func transactionBytes(fetchBytes int) int {
	return min(fetchBytes, pinot.DefaultFetchBytes) / 4 * 3
}

// storedBytes is at least what a record takes in Kafka, before compression.
func storedBytes(r *kgo.Record) int {
	const perRecord, perHeader = 32, 10
	bytes := perRecord + len(r.Key) + len(r.Value)
	for _, header := range r.Headers {
		bytes += perHeader + len(header.Key) + len(header.Value)
	}
	return bytes
}

// Fitting returns how many of the first records may share a transaction, for a stream with this fetch size. That is at least one.
func Fitting(records []*kgo.Record, fetchBytes int) int {
	room := transactionBytes(fetchBytes)
	for i, r := range records {
		room -= storedBytes(r)
		if room < 0 {
			return max(i, 1)
		}
	}
	return len(records)
}

func (w *writer) writeSpacer(ctx context.Context) error {
	defer context.AfterFunc(ctx, w.spacers.Close)() // a send that is under way ends only then
	if err := w.awaitMarker(ctx); err != nil {
		return err
	}
	return w.spacers.ProduceSync(ctx, copymark.Spacer(w.topic)).FirstErr()
}

// Kafka confirms the end of a transaction before it writes the marker, which the spacer must follow.
func (w *writer) awaitMarker(ctx context.Context) error {
	const askEvery = 50 * time.Millisecond
	admin := kadm.NewClient(w.spacers)
	for {
		end, endErr := admin.ListEndOffsets(ctx, w.topic)
		stable, stableErr := admin.ListCommittedOffsets(ctx, w.topic)
		if err := errors.Join(endErr, stableErr, end.Error(), stable.Error()); err != nil {
			return err
		}
		openAt := stable[w.topic][0].Offset
		if openAt >= end[w.topic][0].Offset {
			return nil
		}
		if !sleep.For(ctx, askEvery) {
			return fmt.Errorf("a transaction is still open at offset %d: %w", openAt, ctx.Err())
		}
	}
}
