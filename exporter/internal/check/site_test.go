package check_test

import (
	"cmp"
	"context"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"

	"github.com/pinot-guard/pinot-guard/exporter/internal/check"
	"github.com/pinot-guard/pinot-guard/exporter/internal/metrics"
	"github.com/pinot-guard/pinot-guard/exporter/internal/poll"
	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// A site is a simulated cluster whose table "orders" has a fault.
type site struct {
	*testing.T
	*pinottest.Table
	cluster      *pinottest.Cluster
	sources      observe.Sources
	fault        fault
	committed    health.Partition // as it was when the advice had it force-committed
	checkedAgain bool
}

const mostLag = 100_000

func withSite(t *testing.T, name string, f fault, setting setting, story func(*site)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			f.window = cmp.Or(f.window, time.Minute)
			s := &site{T: t, cluster: pinottest.New(), fault: f}
			s.cluster.Old = setting.old
			s.sources = observe.Sources{Pinot: pinottest.NewClient(s.cluster), Limits: health.DefaultLimits()}
			s.sources.Limits.MaxLag = mostLag
			if setting.kafka {
				s.sources.Kafka = s.cluster
			}
			table := f.table
			table.Name = "orders"
			table.Rate = 100
			table.Upsert = map[string]string{"upsert": "FULL", "partial upsert": "PARTIAL"}[setting.kind]
			table.Dedup = setting.kind == "dedup"
			s.Table = s.cluster.AddTable(table)
			time.Sleep(time.Minute)
			f.make(s)
			story(s)
		})
	})
}

// rewind makes the topic again, and lets the consumers read the new one into their old segments.
func (s *site) rewind() {
	s.RecreateTopic()
	time.Sleep(5 * time.Second)
	s.SetRate(100)
	time.Sleep(30 * time.Second)
}

var nextLine = regexp.MustCompile(`(?m)^  Next: +(.*)$`)

// adviceOfCheck returns the next steps that check prints for the fault's cause.
func (s *site) adviceOfCheck() []string {
	var out strings.Builder
	options := check.Options{Tables: []string{"orders"}, Window: s.fault.window, MaxLag: mostLag, Settings: config.Default().Remediation}
	err := check.Run(s.Context(), s.sources, options, cli.IO{Out: &out, Err: io.Discard})
	var advice []string
	for paragraph := range strings.SplitSeq(out.String(), "\n\n") {
		if strings.HasPrefix(paragraph, "orders, partition") && strings.Contains(paragraph, s.fault.cause.Explain().Summary) {
			advice = append(advice, nextLine.FindStringSubmatch(paragraph)[1])
		}
	}
	if len(advice) == 0 {
		s.Fatalf("check does not show %s: %v\n%s", s.fault.cause, err, out.String())
	}
	return advice
}

// adviceOfMetrics returns the next steps that an alert would have: the table's own, or else that of the cause.
func (s *site) adviceOfMetrics() []string {
	options := poll.Options{Interval: 15 * time.Second, QueryInterval: time.Hour, Includes: func(string) bool { return true }}
	poller := poll.New(func() observe.Sources { return s.sources }, options, log.NewNopLogger())
	ctx, stop := context.WithTimeout(s.Context(), s.fault.window+options.Interval)
	defer stop()
	poller.Run(ctx)
	name := "pinot_table_next_step_info"
	if s.fault.cause.Explain().Kind == health.Notice {
		name = "pinot_cause_info"
	}
	printed := nextSteps(poller.Snapshot, name)
	if len(printed[s.fault.cause]) == 0 {
		s.Fatalf("%s does not show %s: %q", name, s.fault.cause, printed)
	}
	return printed[s.fault.cause]
}

// nextSteps scrapes the exporter, and returns the next_step labels of a metric by their cause.
func nextSteps(snapshot func() poll.Snapshot, metric string) map[health.Cause][]string {
	steps := map[health.Cause][]string{}
	for family := range metrics.NewCollector(snapshot, metrics.Options{TotalShards: 1}).Families {
		if family.GetName() != metric {
			continue
		}
		for _, series := range family.GetMetric() {
			labels := map[string]string{}
			for _, label := range series.GetLabel() {
				labels[label.GetName()] = label.GetValue()
			}
			cause := health.Cause(labels["cause"])
			steps[cause] = append(steps[cause], labels["next_step"])
		}
	}
	return steps
}
