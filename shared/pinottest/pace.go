package pinottest

import (
	"cmp"
	"math"
	"time"
)

// A batch is what Kafka's client gives a consumer at once.
const batch = 500

// SetPartitionRate changes how many records a second one partition gets.
func (t *Table) SetPartitionRate(partition int, rate int64) {
	t.change(func() { t.partition(partition).log.setRate(t.clock, rate) })
}

// SetSpeed changes the most that a server's consumers read in a second.
func (t *Table) SetSpeed(server int, speed int64) { t.change(func() { t.speeds[server] = speed }) }

// Throttle makes each consumer sleep after a batch, until that rate has paid for it. It changes no setting.
func (t *Table) Throttle(perSecond float64) { t.change(func() { t.throttle = perSecond }) }

// SetClusterConfig sets a key of the cluster's config, which does nothing here.
func (c *Cluster) SetClusterConfig(key, value string) { c.change(func() { c.configs[key] = value }) }

// speedOf is how many records a consumer may read in this second.
func (t *Table) speedOf(c *consumer, server int) int64 {
	switch {
	case t.throttle == 0:
		return cmp.Or(t.speeds[server], t.spec.Speed)
	case t.clock.Before(c.wakes):
		return 0
	}
	return batch
}

func (t *Table) payFor(c *consumer, records int64) {
	if t.throttle > 0 {
		c.wakes = t.clock.Add(time.Duration(float64(records) / t.throttle * float64(time.Second)))
	}
}

// Staleness returns for how long the oldest record that a query may lack has waited.
func (t *Table) Staleness(partition int) (waited time.Duration) {
	t.change(func() {
		p := t.partition(partition)
		lacked := int64(math.MaxInt64)
		for server, r := range p.replicas {
			if !p.sealed && !r.offline && !r.failed && r.consumer != nil && t.cluster.servers[server].live() {
				lacked = min(lacked, r.consumer.offset)
			}
		}
		switch {
		case p.sealed:
			lacked = p.end
		case lacked == math.MaxInt64:
			lacked = p.start
		}
		if lacked < p.log.lastRecord {
			waited = max(0, time.Since(p.log.timeOf(p.log.recordFrom(lacked))))
		}
	})
	return waited
}
