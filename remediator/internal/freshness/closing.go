package freshness

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// closeConsumed closes the gaps whose copies Pinot has read, and returns how far it is in the backfill topic.
func (c *copier) closeConsumed(ctx context.Context, clients Clients, backfill pinot.Stream) (int64, error) {
	for _, g := range c.gaps() {
		copiedElsewhere := g.BackfillTopic != "" && g.BackfillTopic != backfill.Topic
		if isOpen(g) && copiedElsewhere {
			return 0, waitReason(fmt.Sprintf("Gap %d was being copied to %s, which is no longer the backfill topic. Restore it, or dismiss the gap.", g.ID, g.BackfillTopic))
		}
	}
	offset, err := c.followPinot(ctx, clients, backfill)
	if err != nil {
		return 0, err
	}
	done := func(g journal.Gap) bool { return isOpen(g) && consumed(g, offset, c.gaps()) }
	if !slices.ContainsFunc(c.gaps(), done) {
		return offset, nil
	}
	if err := c.scan(ctx, clients.Pinot, c.table); err != nil { // Pinot may have jumped there
		return 0, err
	}
	for _, g := range c.gaps() {
		if !done(g) {
			continue
		}
		g.State = finalState(g, c.gaps())
		err := c.edit(g.ID, func(stored *journal.Gap) {
			stored.State = g.State
			stored.Progressed = time.Now()
		})
		if err != nil {
			return 0, err
		}
		c.announce(g)
	}
	return offset, nil
}

// followPinot returns the offset that every replica which answers has reached in the backfill topic,
// and notes what that topic has dropped ahead of it.
func (c *copier) followPinot(ctx context.Context, clients Clients, backfill pinot.Stream) (int64, error) {
	consumers, err := clients.Pinot.Consumers(ctx, c.table)
	if err != nil {
		return 0, err
	}
	offset := int64(math.MaxInt64)
	for _, consumer := range consumers.List {
		if n, ok := consumer.Offset.Number(); ok && consumer.Partition == policy.BackfillPartition() {
			offset = min(offset, n)
		}
	}
	topic, err := clients.Kafka.Topic(ctx, backfill.Brokers, backfill.Topic)
	if err != nil {
		return 0, err
	}
	held := topic.Partitions[0]
	switch {
	case offset == math.MaxInt64:
		return 0, waitReason("Pinot is not consuming the backfill stream.")
	case offset > held.End:
		return 0, waitReason(fmt.Sprintf("Pinot is at offset %d of %s, which ends at %d, and would miss a copy. The topic may have been made again.", offset, backfill.Topic, held.End))
	}
	// Kafka's client jumps over expired offsets inside a segment, so this is the only time that it shows.
	dropped := journal.Range{From: offset, To: held.Start}
	for _, g := range c.gaps() {
		if isOpen(g) && dropped.Overlaps(g.Copy) {
			if err := c.edit(g.ID, func(g *journal.Gap) { loseCopy(g, dropped) }); err != nil {
				return 0, err
			}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if offset > c.state.consumed && c.state.consumed > 0 {
		c.state.advanced = time.Now()
	}
	c.state.consumed = offset
	return offset, nil
}

// waitingForPinot says so if Pinot has copies to read, and neither it nor the copy has moved for a while.
func (c *copier) waitingForPinot() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	moved := c.state.advanced
	unread := false
	for _, g := range c.state.ledger.Gaps {
		if isOpen(g) && g.Copy.To > c.state.consumed {
			unread = true
			if g.Progressed.After(moved) {
				moved = g.Progressed
			}
		}
	}
	if unread && time.Since(moved) > pinotPatience {
		return waitReason(fmt.Sprintf("Pinot has stopped at offset %d of the backfill stream.", c.state.consumed))
	}
	return nil
}
