package backfill

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
	"github.com/pinot-guard/pinot-guard/remediator/internal/topics"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// follow brings the open gaps up to date with the backfill topic and with Pinot, and returns how far Pinot is in that topic.
func (c *copier) follow(ctx context.Context, clients ledger.Clients, backfill pinot.Stream) (int64, error) {
	for _, g := range c.gaps() {
		copiedElsewhere := g.BackfillTopic != "" && g.BackfillTopic != backfill.Topic
		if g.IsOpen() && copiedElsewhere {
			return 0, waitReason(fmt.Sprintf("Gap %d was being copied to %s, which is no longer the backfill topic. Restore it, or dismiss the gap.", g.ID, g.BackfillTopic))
		}
	}
	// Pinot is read first, as it can then be beyond the topic's end only if the topic has been made again.
	offset, err := c.pinotOffset(ctx, clients.Pinot)
	if err != nil {
		return 0, err
	}
	topic, err := topics.Read(ctx, clients.Kafka, backfill)
	if err != nil {
		return 0, err
	}
	held := topic.Held[0]
	if offset > held.To {
		return 0, waitReason(fmt.Sprintf("Pinot is at offset %d of %s, which ends at %d, and would miss a copy. The topic may have been made again.", offset, backfill.Topic, held.To))
	}
	if err := c.catchUp(ctx, clients.Kafka, backfill, topic); err != nil {
		return 0, err
	}
	// Kafka's client jumps over expired offsets inside a segment, so this is the only time that it shows.
	if err := c.noteDropped(ctx, offsets.Range{From: offset, To: held.From}); err != nil {
		return 0, err
	}
	c.noteConsumed(offset)
	return offset, c.closeConsumed(ctx, offset)
}

// closeConsumed closes the gaps whose copies lie below Pinot's offset.
func (c *copier) closeConsumed(ctx context.Context, offset int64) error {
	gaps := c.gaps()
	if !slices.ContainsFunc(gaps, func(g journal.Gap) bool { return g.IsOpen() && consumed(g, offset, gaps) }) {
		return nil
	}
	if _, err := c.keeper.Scan(ctx, c.table); err != nil { // Pinot may have jumped there
		return err
	}
	return c.keeper.Update(ctx, c.table, func(l *journal.Ledger) error {
		for i := range l.Gaps {
			g := &l.Gaps[i]
			if g.IsOpen() && consumed(*g, offset, l.Gaps) {
				finish(g, l.Gaps, time.Now())
			}
		}
		return nil
	})
}

// pinotOffset returns the offset that every replica which answers has reached in the backfill topic.
func (c *copier) pinotOffset(ctx context.Context, client *pinot.Client) (int64, error) {
	consumers, err := client.Consumers(ctx, c.table)
	if err != nil {
		return 0, err
	}
	var reached []int64
	for _, consumer := range consumers.List {
		if n, ok := consumer.Offset.Number(); ok && consumer.Partition == policy.BackfillPartition() {
			reached = append(reached, n)
		}
	}
	if len(reached) == 0 {
		return 0, waitReason("Pinot is not consuming the backfill stream.")
	}
	return slices.Min(reached), nil
}

// noteDropped takes the offsets that the backfill topic has dropped ahead of Pinot.
func (c *copier) noteDropped(ctx context.Context, dropped offsets.Range) error {
	return c.keeper.Update(ctx, c.table, func(l *journal.Ledger) error {
		for i := range l.Gaps {
			g := &l.Gaps[i]
			if g.IsOpen() && dropped.Overlaps(g.Copy) {
				loseCopy(g, dropped)
			}
		}
		return nil
	})
}

func (c *copier) noteConsumed(offset int64) {
	if offset > c.status.Consumed && c.status.Consumed > 0 {
		c.status.Advanced = time.Now()
	}
	c.status.Consumed = offset
	c.keeper.NoteCopy(c.table, c.status)
}

// waitingForPinot says so if Pinot has copies to read, and neither it nor the copy has moved for a while.
func (c *copier) waitingForPinot() error {
	moved := c.status.Advanced
	unread := false
	for _, g := range c.gaps() {
		if g.IsOpen() && g.Copy.To > c.status.Consumed {
			unread = true
			if g.Progressed.After(moved) {
				moved = g.Progressed
			}
		}
	}
	if unread && time.Since(moved) > pinotPatience {
		return waitReason(fmt.Sprintf("Pinot has stopped at offset %d of the backfill stream.", c.status.Consumed))
	}
	return nil
}
