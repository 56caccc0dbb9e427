package engine_test

import (
	"regexp"
	"slices"
	"strconv"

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
		c.checkRowsLost(notice.Detail)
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
		case len(p.unannounced.dropped.without(setOf(p.Committed...))) == 0:
			c.excuse(p, blindKeptByPeer)
		case p.recountDisturbed && notice.Outcome == journal.Failed:
			c.excuse(p, blindDisturbed)
		default:
			c.fail("partition %d lost rows in a repair that ended as %s: %s", p.id, notice.Outcome, p.unannounced)
		}
		p.unannounced = nil
	}
}

var segmentName = regexp.MustCompile(`orders__(\d+)__(\d+)__`)

// checkRowsLost holds a notice to the segment that it names. A replica that is on its way through the rows has not lost them.
func (c *chaos) checkRowsLost(detail string) {
	c.score[rowsLostNotices]++
	name := segmentName.FindStringSubmatch(detail)
	id, _ := strconv.Atoi(name[1])
	sequence, _ := strconv.Atoi(name[2])
	p := c.partitions[id]
	held := p.seenInMemory[sequence]
	stuckShort := func(server int) bool {
		return p.standing[server] && len(held.without(setOf(p.Committed...), setOf(p.InMemory[server]...))) > 0
	}
	switch {
	case p.someReplicaLacks(held):
	case stuckShort(0) || stuckShort(1):
		c.score[stuckInReplay]++
	default:
		c.fail("rows_lost was announced, and no replica of partition %d lacks a row: %s", id, p.whereabouts)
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
