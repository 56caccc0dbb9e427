package engine_test

import (
	"fmt"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

var bothPartitions = []int{0, 1}

type faultState struct {
	personHeld bool
	downServer *int
}

// disturbPinot does one thing, or none, to the cluster or its stream.
func (c *chaos) disturbPinot() {
	c.startServer()
	if c.personHeld && c.chance("person resumes", 2) {
		c.personHeld = false
		c.trackFault("a person resumes", bothPartitions, c.Resume)
	}
	switch event := c.roll("fault", 24); {
	case event < 9:
		c.breakReplicas()
	case event < 12:
		c.expireRecords()
	case event < 14:
		c.makeTopicAgain()
	case event < 15:
		c.stopServer()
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
	what := fmt.Sprintf("partition %d is %s on servers %v", partition, chosen.name, servers)
	c.trackFault(what, []int{partition}, func() { chosen.do(partition, servers...) })
}

// Without Kafka access the remediator is promised that the stream holds every record younger than max_replay_age.
func (c *chaos) expireRecords() {
	age := time.Duration(c.settings.MaxReplayAge) + time.Second
	if c.kafka {
		age = c.seconds("retention", 0, 150)
	}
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
	c.trackFault(fmt.Sprintf("server %d goes down", server), bothPartitions, func() { c.cluster.SetServer(server, state) })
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
	c.trackFault(fmt.Sprintf("server %d is back", server), bothPartitions, func() { c.cluster.SetServer(server, pinottest.Up) })
}

func (c *chaos) personPauses() {
	c.unseen = true
	c.personHeld = true
	c.score[personsPauses]++
	c.disturbRecount()
	c.trackFault("a person pauses", nil, func() { c.Pause(pinot.ReasonAdministrative, byAPerson) })
}
