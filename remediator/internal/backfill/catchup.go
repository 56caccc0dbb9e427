package backfill

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/copymark"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
	"github.com/pinot-guard/pinot-guard/remediator/internal/topics"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// takeoverTime is how long a copier leaves the backfill topic to another remediator that has written to it.
// It is longer than waitingTime, so that the other's pause after a failure does not hand the copy back and forth.
const takeoverTime = 2 * waitingTime

// catchUp reads what has been committed to the backfill topic since the open gaps were last checked. It writes nothing to Kafka.
// It stops short of the end where a transaction is open.
func (c *copier) catchUp(ctx context.Context, kafka topics.Kafka, backfill pinot.Stream, topic topics.View) error {
	held := topic.Held[0]
	if err := c.update(ctx, func(l *journal.Ledger) { startChecks(l, topic.At(held.From)) }); err != nil {
		return err
	}
	from := held.To
	for _, g := range c.gaps() {
		if !g.IsOpen() {
			continue
		}
		if g.Checked.Offset > held.To {
			return waitReason(fmt.Sprintf("Topic %s ends at offset %d, and had reached %d. If this lasts, it has been made again. %s",
				topic.Name, held.To, g.Checked.Offset, ledger.HowToVouch(g)))
		}
		from = min(from, g.Checked.Offset)
	}
	for from < held.To && c.ledger().HasOpenGap() {
		records, next, err := kafka.Read(ctx, committedAt(backfill, from), held.To, math.MaxInt)
		if err != nil || next == from {
			return err
		}
		s := newStretch(topic.At(from), next, records)
		if writtenByAnother(c.gaps(), s) {
			c.giveWay()
		}
		if err := c.count(ctx, s); err != nil {
			return err
		}
		from = next
	}
	return nil
}

func committedAt(backfill pinot.Stream, offset int64) stream.Position {
	return stream.Position{Brokers: backfill.Brokers, Topic: backfill.Topic, Offset: offset, ReadCommitted: true}
}

func (c *copier) count(ctx context.Context, s stretch) error {
	return c.update(ctx, func(l *journal.Ledger) { countStretch(l, s, time.Now()) })
}

// writtenByAnother reports whether a stretch ends in a copy that is new to the journal.
func writtenByAnother(gaps []journal.Gap, s stretch) bool {
	if len(s.copies) == 0 {
		return false
	}
	last := s.copies[len(s.copies)-1].offset
	return !slices.ContainsFunc(gaps, func(g journal.Gap) bool {
		return g.Checked.SameTopic(s.from) && (last < g.Checked.Offset || isPending(&g, last))
	})
}

// giveWay keeps two remediators from cutting off each other's writers for ever.
func (c *copier) giveWay() {
	if !c.givingWay() {
		level.Info(c.logger).Log("msg", "The backfill topic has copies that this journal did not know; leaving it to their writer while it goes on")
	}
	c.anotherWrote = time.Now()
	c.closeWriter()
}

func (c *copier) givingWay() bool { return time.Since(c.anotherWrote) < takeoverTime }

// confirmUnwritten fails if anything was committed between a gap's Checked and the transaction that is about to be committed.
// Our writer keeps others out from now on. This covers the time before it, about which Kafka may have given a stale end.
func confirmUnwritten(ctx context.Context, kafka topics.Kafka, backfill pinot.Stream, between offsets.Range) error {
	if between.To < between.From {
		return fmt.Errorf("topic %s put a batch at offset %d, and had reached %d: it may have been made again", backfill.Topic, between.To, between.From)
	}
	// A committed record is followed by its transaction's marker, so one offset alone holds no copy.
	for between.Size() > 1 {
		records, next, err := kafka.Read(ctx, committedAt(backfill, between.From), between.To, 1)
		if err != nil {
			return err
		}
		hasCopy := len(records) > 0 && !copymark.IsSpacer(records[0])
		if hasCopy || next == between.From {
			return waitReason(fmt.Sprintf("Topic %s has records from offset %d on that have yet to be checked.", backfill.Topic, between.From))
		}
		between.From = next
	}
	return nil
}
