package engine_test

import (
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// checkNotices holds what the remediator has told people to what has happened.
func (c *chaos) checkNotices() {
	c.world.mu.Lock()
	notices := c.notices[c.noticesChecked:]
	killed := c.process.killed.Load()
	c.world.mu.Unlock()
	c.noticesChecked += len(notices)
	if killed { // its goroutines run on, but nobody hears them
		return
	}
	for _, notice := range notices {
		repeatsLastOutcome := !notice.Open() && notice.Outcome != journal.Healed
		if !repeatsLastOutcome {
			c.checkNotice(notice)
		}
	}
}

func (c *chaos) checkNotice(notice journal.Incident) {
	c.note("we tell: %s %s %s", notice.Outcome, notice.Refusal, notice.Detail)
	overLoss := []policy.Refusal{policy.RecordsExpired, policy.StreamChanged, policy.SegmentTooOld, policy.ReplayUnproven, policy.CopiesDiffer}
	rowsLost := notice.Outcome == journal.Failed && notice.Refusal == policy.RowsLost
	switch {
	case rowsLost:
		c.checkRowsLost()
	case notice.Outcome == journal.Healed:
		c.score[ourHeals]++
	case slices.Contains(overLoss, notice.Refusal):
		c.score[refusalsOverLoss]++
	case notice.Refusal == policy.OrderSensitive:
		c.score[refusalsOverKeys]++
	}
	for _, p := range c.partitions {
		switch {
		case p.unannounced == nil:
		case rowsLost:
			c.excuse(p, blindAnnounced)
		case p.recountDisturbed && notice.Outcome == journal.Failed:
			c.excuse(p, blindDisturbed)
		default:
			c.fail("partition %d lost rows in a repair that ended as %s: %s", p.id, notice.Outcome, p.unannounced)
		}
		p.unannounced = nil
	}
}

func (c *chaos) checkRowsLost() {
	c.score[rowsLostNotices]++
	lacksRows := func(p *trackedPartition) bool { return p.someReplicaLacks(p.heldAtChanges) }
	if !slices.ContainsFunc(c.partitions[:], lacksRows) {
		c.fail("rows_lost was announced, and no replica lacks a row: %s; %s", c.partitions[0].whereabouts, c.partitions[1].whereabouts)
	}
}

func (c *chaos) disturbRecount() {
	for _, p := range c.partitions {
		p.recountDisturbed = true
	}
}

// forgetRecount is for when the journal is gone, and with it what the replicas held before the repair.
func (c *chaos) forgetRecount() {
	for _, p := range c.partitions {
		if p.unannounced != nil {
			p.unannounced = nil
			c.excuse(p, blindForgotten)
		}
	}
}

func (c *chaos) checkAllWasAnnounced() {
	c.checkNotices()
	for _, p := range c.partitions {
		if p.unannounced != nil {
			c.fail("partition %d lost rows in a repair, and nothing was announced: %s", p.id, p.unannounced)
		}
	}
}

// killProcess first hears what the process has said so far.
func (c *chaos) killProcess() {
	c.checkNotices()
	c.kill()
}
