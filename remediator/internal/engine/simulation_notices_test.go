package engine_test

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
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
	overLoss := []policy.Refusal{policy.RecordsExpired, policy.StreamChanged, policy.SegmentTooOld, policy.CopiesDiffer}
	switch {
	case notice.Outcome == journal.Failed && notice.Refusal == policy.RowsLost:
		c.checkRowsLost(notice.Detail)
	case notice.Outcome == journal.Healed:
		c.score[ourHeals]++
	case slices.Contains(overLoss, notice.Refusal):
		c.score[refusalsOverLoss]++
	case notice.Refusal == policy.OrderSensitive:
		c.score[refusalsOverKeys]++
	case notice.Refusal == policy.ReplayUnproven:
		c.score[refusalsUnproved]++
	case notice.Refusal == policy.ReplicaShort:
		c.score[replicasLeftOut]++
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
	case p.someReplicaLacks(held), p.hasFilteredAgain(held, p.filtersSeen[sequence]):
	case stuckShort(0) || stuckShort(1):
		c.score[stuckInReplay]++
	default:
		c.fail("rows_lost was announced, and no replica of partition %d lacks a row: %s", id, p.whereabouts)
	}
}

// hasFilteredAgain reports whether some of the records have become rows by another filter than they once did.
func (w whereabouts) hasFilteredAgain(records recordSet, filters []int64) bool {
	return slices.ContainsFunc(slices.Concat(w.served.answers()...), func(span pinottest.RowSpan) bool {
		others := setOf(span.Span).without(records)
		hasSome := !slices.Equal(others, setOf(span.Span))
		return hasSome && slices.ContainsFunc(filters, func(keepOneIn int64) bool { return keepOneIn != span.KeepOneIn })
	})
}

// checkTableWasNeverGone is about a proxy's 404, as the table is never deleted.
func (c *chaos) checkTableWasNeverGone() {
	for _, incident := range c.process.Incidents("orders") {
		for _, event := range incident.Timeline {
			if saysTableIsGone.MatchString(event.Text) {
				c.fail("incident %d takes the table for gone: %s", incident.ID, event.Text)
			}
		}
	}
}

var saysTableIsGone = regexp.MustCompile(`no such real-time table|table (no longer exists|does not exist)`)

// killProcess first hears what the process has said so far.
func (c *chaos) killProcess() {
	c.checkNotices()
	c.kill()
}
