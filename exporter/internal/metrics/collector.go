// Package metrics turns the poller's reports into Prometheus metrics. What is unknown has no series.
package metrics

import (
	"strconv"
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/pinot-guard/pinot-guard/exporter/internal/poll"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// Options say what is exported.
type Options struct {
	PerReplica         bool
	Shard, TotalShards uint
	Interval           time.Duration
	Controller         string
}

// A Collector exports the latest snapshot at each scrape.
type Collector struct {
	snapshot func() poll.Snapshot
	options  Options
}

// NewCollector returns a collector.
func NewCollector(snapshot func() poll.Snapshot, options Options) *Collector {
	return &Collector{snapshot, options}
}

// Families yields one scrape, in order of name. Each family is valid only until the next.
func (c *Collector) Families(yield func(*dto.MetricFamily) bool) {
	c.collect().each(yield)
}

func (c *Collector) collect() *families {
	out := sink{newFamilies()}
	s := c.snapshot()
	if s.Up != nil {
		out.flag(up, *s.Up)
	}
	out.gauge(shards, float64(c.options.TotalShards), strconv.FormatUint(uint64(c.options.Shard), 10))
	out.gauge(controllerInfo, 1, c.options.Controller)
	out.gauge(pollInterval, c.options.Interval.Seconds())
	for _, cause := range health.Causes() {
		out.gauge(causeInfo, 1, string(cause), cause.Explain().Summary, policy.AdviceOn(cause))
	}
	for _, reason := range health.Reasons() {
		out.gauge(reasonInfo, 1, string(reason), reason.Explain().Summary, reason.Explain().NextStep)
	}
	for _, delay := range health.Delays() {
		out.gauge(delayInfo, 1, string(delay), delay.Explain().Summary, delay.Explain().NextStep)
	}
	for _, unmatched := range s.Unmatched {
		out.gauge(unmatchedPattern, 1, unmatched.Setting, unmatched.Pattern)
	}
	out.servers(s.Tables)
	out.streams(s.Tables)
	out.topicConfigs(s.Tables)
	for _, report := range s.Tables {
		out.table(report)
		out.account(report)
		out.lateness(report)
		for _, partition := range report.Verdict.Partitions {
			out.partition(report.Name, partition, c.options.PerReplica)
		}
	}
	return out.families
}

type sink struct{ *families }

func (s sink) gauge(desc *description, value float64, labels ...string) { s.add(desc, value, labels) }

func (s sink) flag(desc *description, set bool, labels ...string) {
	value := 0.0
	if set {
		value = 1
	}
	s.gauge(desc, value, labels...)
}

func (s sink) count(desc *description, n *int64, labels ...string) {
	if n != nil {
		s.gauge(desc, float64(*n), labels...)
	}
}

func (s sink) seconds(desc *description, d *time.Duration, labels ...string) {
	if d != nil {
		s.gauge(desc, d.Seconds(), labels...)
	}
}

func (s sink) timestamp(desc *description, t time.Time, labels ...string) {
	if !t.IsZero() {
		s.gauge(desc, float64(t.UnixMilli())/1000, labels...)
	}
}
