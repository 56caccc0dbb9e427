package engine_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// The tracker compares where the records are before and after each fault, each change of ours, and each second of Pinot's work.
// So every harm has one of those three as its cause. The simulator works in whole seconds, and does nothing in between.
type trackerState struct {
	partitions [2]*trackedPartition
	second     time.Time // the last that was compared
	// faults counts the faults so far, and serves as the clock for what the remediator can have seen.
	faults         int
	faultsAtConfig int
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

	// A reset takes effect in the next second, and a forced commit when the segment is sealed.
	reset, commit *ourChange
	// seenInMemory has, by sequence, all that a segment held at any look.
	seenInMemory map[int]recordSet
	// filtersSeen has, by sequence, the filters that made those rows.
	filtersSeen map[int][]int64
	// standing says, by server, that its replica read nothing in the last second.
	standing [2]bool
	// frozen says, by server, that its consumer was held up in the last second, and had not ended.
	frozen [2]bool
	// beforeReplay is what was served before a replay of ours whose rows have yet to come back.
	beforeReplay *served
	excused      []tally
}

type ourChange struct {
	call string
	// faultsSeen is how many faults there had been at the look that the change rests on.
	faultsSeen int
}

// track follows the records until stop is called.
func (c *chaos) track() (stop func()) {
	c.locked(func() {
		c.second = time.Now().Truncate(time.Second)
		for id := range c.partitions {
			p := &trackedPartition{id: id, whereabouts: c.whereaboutsOf(id), seenInMemory: map[int]recordSet{}, filtersSeen: map[int][]int64{}}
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
	p.whereabouts = c.whereaboutsOf(p.id)
	if repeated := p.repeated().without(before.repeated()); len(repeated) > 0 {
		c.fail("partition %d has %s twice", p.id, repeated)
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
		c.followReplay(p)
		for server := range p.standing {
			p.frozen[server] = p.served.Replicas[server].Frozen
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

// trackFault is trackEvent for what may keep a replay's rows from coming back.
func (c *chaos) trackFault(what string, reached []int, do func()) {
	c.trackEvent(what, reached, do)
	for _, id := range reached {
		c.partitions[id].beforeReplay = nil
	}
}

// trackEvent takes the partitions in which the event changes what is safe to do.
func (c *chaos) trackEvent(what string, reached []int, do func()) {
	c.catchUp()
	c.note("%s", what)
	do()
	c.faults++
	for _, p := range c.partitions {
		if slices.Contains(reached, p.id) {
			p.lastFault = c.faults
		}
		if h := c.compare(p); !h.none() {
			c.excuse(p, harmByFault)
		}
	}
}

// Each look of the remediator begins with the table's config, and goes on to its external view. Other reads of the config are no look.
func (c *chaos) trackRead(path string) {
	switch {
	case strings.HasSuffix(path, "/pauseStatus"):
		c.sawOurPause = c.pausedByUs()
	case path == "/tables/orders":
		c.faultsAtConfig = c.faults
		for _, p := range c.partitions {
			p.noteSeen()
		}
	case strings.HasSuffix(path, "/externalview"):
		c.faultsAtLook = c.faultsAtConfig
	}
}

func (p *trackedPartition) noteSeen() {
	p.seenInMemory[p.Sequence] = p.seenInMemory[p.Sequence].with(p.inMemory())
	for _, span := range p.served.inMemory() {
		if !slices.Contains(p.filtersSeen[p.Sequence], span.KeepOneIn) {
			p.filtersSeen[p.Sequence] = append(p.filtersSeen[p.Sequence], span.KeepOneIn)
		}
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
	case is(standDownCall):
		c.score[ourStandDowns]++
	case is("/forceCommit"):
		c.score[ourCommits]++
	case is("/periodictask"):
		c.score[ourValidations]++
	}
	deliver()
	for _, p := range c.partitions {
		c.trackEffect(p, call, ourChange{call: call.Path, faultsSeen: faultsSeen})
	}
}

func (c *chaos) trackEffect(p *trackedPartition, call *url.URL, change ourChange) {
	c.note("    partition %d: %s", p.id, p.whereabouts)
	is := func(text string) bool { return strings.Contains(call.Path, text) }
	before := p.whereabouts
	aimedAt := strings.Contains(call.RequestURI(), fmt.Sprintf("orders__%d__%d__", p.id, p.Sequence))
	if is(pause) || (is("/forceCommit") && aimedAt) {
		p.commit = &change
	}
	h := c.compare(p)
	isTarget := func(server int) bool { return pinottest.Server(server) == call.Query().Get("targetInstance") }
	servers := p.served.servers()
	target := slices.IndexFunc(servers, isTarget)
	startsConsumer := is("/reset") && aimedAt && target >= 0
	if startsConsumer {
		p.reset = &change
		p.commit = nil
	}
	switch {
	case h.none():
	case startsConsumer && h.sparesRecords():
		c.judgeReplay(p, before, servers[target], h, change)
	default:
		c.blameUs(p, h, change)
	}
}

// Pinot's own commit keeps one replica's copy, so it can shrink the rows with nothing lost.
func (c *chaos) blamePinot(p *trackedPartition, h harm) {
	isExplained := p.streamLostRecords || h.sparesRecords()
	if !isExplained || h.wrongValues {
		c.fail("partition %d, with nothing to explain it: %s", p.id, h)
	}
	c.excuse(p, harmByPinot)
}

func (c *chaos) blameUs(p *trackedPartition, h harm, change ourChange) {
	c.note("partition %d, by us: %s", p.id, h)
	onlyPassesOver := len(h.lost) == 0 && h.shrinkage.none() && !h.wrongValues
	startsPastTheEnd := p.Start > offsetOf(p.InStream.To)
	switch {
	case p.lastFault > change.faultsSeen:
		c.excuse(p, harmAfterLook)
	// Without Kafka access, a partition with no rows may be started in a topic that was made again and is shorter. No row goes.
	case !c.kafka && onlyPassesOver && startsPastTheEnd:
		c.excuse(p, shorterTopic)
	default:
		c.fail("%s harmed partition %d: %s", change.call, p.id, h)
	}
}

func (c *chaos) excuse(p *trackedPartition, why tally) {
	if !slices.Contains(p.excused, why) {
		p.excused = append(p.excused, why)
		c.score[why]++
	}
}
