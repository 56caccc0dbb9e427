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
	dropped := offsets.Range{From: offset, To: held.From}
	if err := c.updateOpenGaps(ctx, func(g *journal.Gap, _ []journal.Gap) { loseCopy(g, dropped) }); err != nil {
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
	return c.updateOpenGaps(ctx, func(g *journal.Gap, all []journal.Gap) {
		if consumed(*g, offset, all) {
			finish(g, all, time.Now())
		}
	})
}

func (c *copier) updateOpenGaps(ctx context.Context, change func(g *journal.Gap, all []journal.Gap)) error {
	return c.update(ctx, func(l *journal.Ledger) {
		for i := range l.Gaps {
			if l.Gaps[i].IsOpen() {
				change(&l.Gaps[i], l.Gaps)
			}
		}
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

// loseCopy notes the part of a gap's copy that lay in offsets which the backfill topic has dropped.
func loseCopy(g *journal.Gap, dropped offsets.Range) {
	if !dropped.Overlaps(g.Copy) {
		return
	}
	if g.CopyLost.Size() == 0 {
		g.CopyLost.From = max(dropped.From, g.Copy.From)
	}
	g.CopyLost.To = min(dropped.To, g.Copy.To)
}

// consumed reports whether Pinot, whose replicas have all reached offset in the backfill topic, has read all of a gap's copy.
// It may have got there by a jump, which leaves a gap in the backfill stream itself.
func consumed(g journal.Gap, offset int64, all []journal.Gap) bool {
	jumped := slices.ContainsFunc(all, func(other journal.Gap) bool {
		return other.Partition == policy.BackfillPartition() && !other.Settled() && other.Overlaps(g.Copy)
	})
	copied := g.Next == g.To && g.Pending == nil
	return copied && offset >= g.Copy.To && !jumped
}

// finish ends a consumed gap. What was lost of its copy is lost of it too.
func finish(g *journal.Gap, all []journal.Gap, now time.Time) {
	g.CopySkipped = slices.ContainsFunc(all, func(other journal.Gap) bool {
		return other.Partition == policy.BackfillPartition() && other.State != journal.GapClosed && other.Overlaps(g.Copy)
	})
	g.State = journal.GapClosed
	if len(g.Lost) > 0 || g.CopyLost.Size() > 0 || g.CopySkipped {
		g.State = journal.GapLost
	}
	g.Progressed = now
	g.Unannounced = true
}
