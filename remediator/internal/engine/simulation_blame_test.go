package engine_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
)

// The tracker compares where the records are before and after each fault, each change of ours, and each second of Pinot's work.
// So every harm has one of those three as its cause. The simulator works in whole seconds, and does nothing in between.
type trackerState struct {
	partitions [2]*trackedPartition
	second     time.Time // the last that was compared
	// faults counts the faults so far, and serves as the clock for what the remediator can have seen.
	faults         int
	faultsAtLook   int
	faultsAtPause  int
	noticesChecked int
	// sawOurPause is what the last read of the pause status showed. A person's pause may have come on top of it since.
	sawOurPause bool
}

type trackedPartition struct {
	whereabouts
	id         int
	streamEnds []int64 // one for each second
	lastFault  int
	// streamLostRecords means that records have expired, or that the topic has been made again. Nothing else makes Pinot lose any.
	streamLostRecords bool
	// topicOfStart is the topic that the offset Start belongs to.
	topicOfStart int64

	// A reset takes effect in the next second, and a forced commit when the segment is sealed.
	reset, commit *ourChange
	// seenInMemory has, by sequence, all that a segment held at any look.
	seenInMemory map[int]recordSet
	// standing says, by server, that its replica read nothing in the last second.
	standing [2]bool
	// unannounced is a loss of rows that nothing could have foreseen, and that the recount has yet to find.
	unannounced *harm
	// recountDisturbed means that a fault has hit the partition since then, or has hidden it from the remediator.
	recountDisturbed bool
	excused          []tally
}

type ourChange struct {
	call string
	// faultsSeen is how many faults there had been at the look that the change rests on.
	faultsSeen int
	// blind means that the topic had been made again, and that only Kafka could have told.
	blind bool
	// twoCopies means that it commits replicas which went over to a new topic at different offsets. Nothing keeps the rows of both.
	twoCopies bool
}

// track follows the records until stop is called.
func (c *chaos) track() (stop func()) {
	c.locked(func() {
		c.second = time.Now().Truncate(time.Second)
		for id := range c.partitions {
			p := &trackedPartition{id: id, whereabouts: whereabouts{c.Records(id)}, seenInMemory: map[int]recordSet{}}
			for end := int64(0); end <= p.InStream.To; end += recordsASecond {
				p.streamEnds = append(p.streamEnds, end)
			}
			c.partitions[id] = p
		}
	})
	done := make(chan struct{})
	ticker := time.NewTicker(time.Second)
	go func() {
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				c.locked(c.catchUp)
			}
		}
	}()
	return func() { close(done) }
}

// streamEndBefore returns the first record that is not as old as age.
func (p *trackedPartition) streamEndBefore(age time.Duration) int64 {
	return p.streamEnds[max(0, len(p.streamEnds)-1-int(age/time.Second))]
}

// compare returns the harm since the last comparison. Nothing excuses a record that is there twice.
func (c *chaos) compare(p *trackedPartition) harm {
	before := p.whereabouts
	p.whereabouts = whereabouts{c.Records(p.id)}
	if repeated := p.repeated().without(before.repeated()); len(repeated) > 0 {
		c.fail("partition %d has %s twice", p.id, repeated)
	}
	if p.Start != before.Start && len(p.Committed) > len(before.Committed) {
		p.topicOfStart = topicOf(p.Committed[len(p.Committed)-1].To)
	}
	if p.Sealed || p.Sequence != before.Sequence {
		p.commit = nil
	}
	return harmBetween(before, p.whereabouts)
}

// catchUp accounts for a second that has passed.
func (c *chaos) catchUp() {
	now := time.Now().Truncate(time.Second)
	if !now.After(c.second) {
		return
	}
	c.second = now
	c.checkNotices()
	for _, p := range c.partitions {
		before := *p
		h := c.compare(p)
		p.reset = nil
		for server := range p.standing {
			held, hasConsumer := p.InMemory[server]
			p.standing[server] = hasConsumer && slices.Equal(held, before.InMemory[server])
		}
		p.streamEnds = append(p.streamEnds, p.InStream.To)
		newRecords := recordSet{{From: before.InStream.To, To: p.InStream.To}}
		if len(newRecords.without(p.safe())) > 0 { // they lie before the offset of a consumer that has not noticed a new topic
			c.blamePinot(p, harm{lost: newRecords})
		}
		switch {
		case h.none():
		case before.commit != nil && p.commit == nil:
			c.blameUs(p, h, *before.commit)
		case before.reset != nil:
			c.blameUs(p, h, *before.reset)
		default:
			c.note("partition %d, by Pinot: %s", p.id, h)
			c.blamePinot(p, h)
		}
	}
}

// trackFault takes the partitions in which the fault changes what is safe to do.
func (c *chaos) trackFault(what string, reached []int, do func()) {
	c.catchUp()
	c.note("%s", what)
	do()
	c.faults++
	for _, p := range c.partitions {
		if slices.Contains(reached, p.id) {
			p.lastFault = c.faults
			p.recountDisturbed = true
		}
		if h := c.compare(p); !h.none() {
			c.excuse(p, harmByFault)
		}
	}
}

// Each look of the remediator begins with the table's config.
func (c *chaos) trackRead(path string) {
	if strings.HasSuffix(path, "/pauseStatus") {
		c.sawOurPause = c.pausedByUs()
	}
	if path != "/tables/orders" {
		return
	}
	c.faultsAtLook = c.faults
	for _, p := range c.partitions {
		p.seenInMemory[p.Sequence] = p.seenInMemory[p.Sequence].with(p.inMemory())
	}
}

func (c *chaos) trackChange(call *url.URL, deliver func()) {
	c.checkNotices()
	c.note("we send %s", call.RequestURI())
	is := func(text string) bool { return strings.Contains(call.Path, text) }
	faultsSeen := c.faultsAtLook
	switch {
	case is(pause):
		c.score[ourPauses]++
		c.faultsAtPause = faultsSeen
	case is(resume) && c.sawOurPause: // it is sent whatever has happened since the pause
		faultsSeen = c.faultsAtPause
	case is("/reset"):
		c.score[ourResets]++
	case is("/forceCommit"):
		c.score[ourCommits]++
	case is("/periodictask"):
		c.score[ourValidations]++
	}
	deliver()
	for _, p := range c.partitions {
		c.note("    partition %d: %s", p.id, p.whereabouts)
		remade := p.topicOfStart < topicOf(p.InStream.From)
		change := &ourChange{call: call.Path, faultsSeen: faultsSeen, blind: !c.kafka && remade && !p.showsNewTopic(c.table)}
		aimedAt := strings.Contains(call.RequestURI(), fmt.Sprintf("orders__%d__%d__", p.id, p.Sequence))
		switch {
		case is("/reset") && aimedAt:
			p.reset = change
			p.commit = nil
		case is(pause), is("/forceCommit") && aimedAt:
			change.twoCopies = p.copiesConflict()
			p.commit = change
		}
		if h := c.compare(p); !h.none() {
			c.blameUs(p, h, *change)
		}
	}
}

func (c *chaos) blamePinot(p *trackedPartition, h harm) {
	if !p.streamLostRecords || h.wrongValues {
		c.fail("partition %d, with nothing to explain it: %s", p.id, h)
	}
	c.excuse(p, harmByPinot)
}

func (c *chaos) blameUs(p *trackedPartition, h harm, change ourChange) {
	c.note("partition %d, by us: %s", p.id, h)
	switch {
	case p.lastFault > change.faultsSeen:
		c.excuse(p, harmAfterLook)
	case !change.blind || h.wrongValues:
		c.fail("%s harmed partition %d: %s", change.call, p.id, h)
	case change.twoCopies:
		c.excuse(p, blindTwoCopies)
	case len(h.dropped) > 0:
		p.unannounced = &h
		p.recountDisturbed = c.personHeld
	case p.unannounced == nil:
		c.excuse(p, blindWithNoRows)
	}
}

func (c *chaos) excuse(p *trackedPartition, why tally) {
	if !slices.Contains(p.excused, why) {
		p.excused = append(p.excused, why)
		c.score[why]++
	}
}
