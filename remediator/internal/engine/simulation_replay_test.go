package engine_test

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// Served rows may shrink in a replay of the only copy. Whether it was safe is judged by what the simulator knows, and not by what the policy saw.

// judgeReplay takes a reset that has shrunk the rows, and the partition as it was before.
func (c *chaos) judgeReplay(p *trackedPartition, before whereabouts, server int, h harm, change ourChange) {
	if why := c.whatForbidsReplay(before, server); why != "" {
		change.call += " (" + why + ")"
		c.blameUs(p, h, change)
		return
	}
	if c.blocked[server] {
		c.score[delayedReplays]++
	}
	c.note("partition %d, in a proved replay: %s", p.id, h.shrinkage)
	c.score[provedReplays]++
	p.beforeReplay = cmp.Or(p.beforeReplay, &before.served)
}

// whatForbidsReplay returns nothing if the replay is the allowed one.
func (c *chaos) whatForbidsReplay(before whereabouts, server int) string {
	rows := before.served.inMemory()
	isLivePeer := func(peer int) bool { return peer != server && before.served.Replicas[peer].Live }
	hasOtherFilter := func(span pinottest.RowSpan) bool { return span.KeepOneIn != before.served.KeepOneIn }
	startIsHeld := offsetOf(before.InStream.From) <= before.Start && before.Start <= offsetOf(before.InStream.To)
	switch {
	case slices.ContainsFunc(before.served.servers(), isLivePeer):
		return "a peer was live"
	case !startIsHeld || len(rows.records().without(before.streamFrom(before.Start))) > 0:
		return "the stream no longer holds the records"
	case slices.ContainsFunc(rows, hasOtherFilter):
		return "the filter has changed"
	case c.filterReadsClock:
		return "the filter depends on the clock"
	case c.blocked[server] && c.holdsAConsumerUp(server):
		return "the cause holds the new consumer too"
	case !c.replayIsAnnounced():
		return "the incident does not say for how long answers will lack rows"
	}
	return ""
}

// holdsAConsumerUp goes by the last second. A server on which every consumer is dead or gone shows no sign of a block.
func (c *chaos) holdsAConsumerUp(server int) bool {
	return slices.ContainsFunc(c.partitions[:], func(p *trackedPartition) bool { return p.frozen[server] })
}

var announcement = regexp.MustCompile(`^For about [1-9]\w*s, answers will lack`)

// replayIsAnnounced goes by what is on the disk when the reset reaches Pinot.
func (c *chaos) replayIsAnnounced() bool {
	c.disk.mu.Lock()
	defer c.disk.mu.Unlock()
	for _, incident := range c.disk.incidents {
		if incident.Step != nil && announcesLatestStep(incident.Timeline) {
			return true
		}
	}
	return false
}

var stepStart = regexp.MustCompile(`^Starting `)

func announcesLatestStep(timeline []journal.Event) bool {
	for _, event := range slices.Backward(timeline) {
		if announcement.MatchString(event.Text) {
			return true
		}
		if stepStart.MatchString(event.Text) {
			break
		}
	}
	return false
}

// followReplay notes when a replay has brought its rows back. It must have by the end of the run.
func (c *chaos) followReplay(p *trackedPartition) {
	if p.beforeReplay != nil && shrinkageBetween(*p.beforeReplay, p.served).none() {
		c.score[finishedReplays]++
		p.beforeReplay = nil
	}
}

func (c *chaos) checkReplaysHaveEnded() {
	for _, p := range c.partitions {
		if p.beforeReplay != nil {
			c.fail("a replay of partition %d has not brought its rows back: %s", p.id, shrinkageBetween(*p.beforeReplay, p.served))
		}
	}
}
