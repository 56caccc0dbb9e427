package engine_test

import (
	"fmt"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

var bothPartitions = []int{0, 1}

type faultState struct {
	personHeld       bool
	downServer       *int
	blocked          [2]bool // by server
	filterReadsClock bool
}

func (c *chaos) firstFault() {
	if c.chance("begins with a block", 4) {
		c.blockServer()
	} else {
		c.breakReplicas()
	}
}

// disturbPinot does one thing, or none, to the cluster or its stream.
func (c *chaos) disturbPinot() {
	c.startServer()
	if c.personHeld && c.chance("person resumes", 2) {
		c.personHeld = false
		c.trackFault("a person resumes", bothPartitions, c.Resume)
	}
	if c.chance("cause ends", 8) {
		c.unblockServers()
	}
	switch event := c.roll("fault", 32); {
	case event < 11:
		c.breakReplicas()
	case event < 14:
		c.expireRecords()
	case event < 16:
		c.makeTopicAgain()
	case event < 17:
		c.stopServer()
	case event < 19:
		c.blockServer()
	case event < 21:
		c.editFilter()
	case event < 23:
		c.addIndex()
	}
}

func (c *chaos) breakReplicas() {
	type fault struct {
		name string
		do   func(partition int, servers ...int)
	}
	offline := fault{"OFFLINE", c.TakeOffline}
	dead := fault{"dead", c.KillConsumers}
	chosen := oneOf(c, "replica fault", offline, offline, dead, dead, fault{"hung", c.Freeze}, fault{"in ERROR", c.FailStart})
	partition := oneOf(c, "partition", bothPartitions...)
	servers := oneOf(c, "servers", []int{0}, []int{1}, []int{0, 1})
	if c.table.Replicas == 1 {
		servers = []int{partition}
	}
	what := fmt.Sprintf("partition %d is %s on servers %v", partition, chosen.name, servers)
	c.trackFault(what, []int{partition}, func() { chosen.do(partition, servers...) })
}

func (c *chaos) expireRecords() {
	age := c.seconds("retention", 0, 150)
	id := oneOf(c, "partition", bothPartitions...)
	p := c.partitions[id]
	below := p.streamEndBefore(age)
	if below <= p.InStream.From {
		return
	}
	c.score[expiries]++
	p.streamLostRecords = true
	what := fmt.Sprintf("partition %d expires below %d", id, offsetOf(below))
	c.trackFault(what, []int{id}, func() { c.DeleteRecords(id, offsetOf(below)) })
}

// A long topic is filled at once, so that it holds the offsets of the old one. The producers go on.
func (c *chaos) makeTopicAgain() {
	var filled int64
	if c.chance("long topic", 2) {
		filled = offsetOf(c.partitions[0].InStream.To) + int64(c.roll("topic length", 500))
		c.score[longTopics]++
	} else {
		c.score[youngTopics]++
	}
	c.trackFault(fmt.Sprintf("the topic is made again, with %d records", filled), bothPartitions, func() {
		c.RecreateTopic()
		for id, p := range c.partitions {
			p.streamLostRecords = true
			c.Produce(id, filled)
		}
		c.SetRate(recordsASecond)
	})
}

func (c *chaos) stopServer() {
	server := c.roll("server", 2)
	state := oneOf(c, "server state", pinottest.Killed, pinottest.Stopped)
	c.downServer = &server
	c.score[serverRestarts]++
	c.trackFault(fmt.Sprintf("server %d goes down", server), c.partitionsOn(server), func() { c.cluster.SetServer(server, state) })
	if c.chance("quick restart", 2) {
		c.startServer()
	}
}

func (c *chaos) startServer() {
	if c.downServer == nil {
		return
	}
	server := *c.downServer
	c.downServer = nil
	c.trackFault(fmt.Sprintf("server %d is back", server), c.partitionsOn(server), func() { c.cluster.SetServer(server, pinottest.Up) })
}

// blockServer is a cause that stays on, so that it holds every new consumer there too.
func (c *chaos) blockServer() {
	server := c.roll("blocked server", 2)
	if c.blocked[server] {
		return
	}
	c.blocked[server] = true
	c.score[lastingCauses]++
	c.trackFault(fmt.Sprintf("server %d is blocked", server), c.partitionsOn(server), func() { c.Block(server, true) })
}

func (c *chaos) unblockServers() {
	for server, blocked := range c.blocked {
		if blocked {
			c.blocked[server] = false
			c.trackEvent(fmt.Sprintf("server %d is no longer blocked", server), c.partitionsOn(server), func() { c.Block(server, false) })
		}
	}
}

func (c *chaos) partitionsOn(server int) []int {
	if c.table.Replicas == 1 {
		return []int{server}
	}
	return bothPartitions
}

func (c *chaos) editFilter() {
	keepOneIn := oneOf[int64](c, "filter", 1, 2, 3, 4)
	function := fmt.Sprintf("mod(id, %d) != 0", keepOneIn)
	c.filterReadsClock = c.chance("filter reads the clock", 3)
	if c.filterReadsClock {
		function += ` OR "timestamp" < now() - 60000`
		c.score[clockFilters]++
	} else {
		c.score[filterEdits]++
	}
	c.trackFault("the filter is now "+function, bothPartitions, func() { c.SetFilter(function, keepOneIn) })
}

func (c *chaos) addIndex() {
	c.score[unrelatedEdits]++
	c.trackFault("an index is added", nil, c.AddIndex)
}

func (c *chaos) personPauses() {
	c.unseen = true
	c.personHeld = true
	c.score[personsPauses]++
	for _, p := range c.partitions {
		p.beforeReplay = nil // the pause stops it
	}
	c.trackFault("a person pauses", nil, func() { c.Pause(pinot.ReasonAdministrative, byAPerson) })
}
