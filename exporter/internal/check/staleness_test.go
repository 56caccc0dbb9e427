package check_test

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pinot-guard/pinot-guard/exporter/internal/check"
	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func TestACheckThatEndsEarlyStillFindsWhatIsLate(t *testing.T) {
	type table = *pinottest.Table
	capped := func(orders table) {
		orders.Configure(0, "topic.consumption.rate.limit", "3")
		orders.Throttle(1)
		orders.SetPartitionRate(1, 0)
		orders.SetPartitionRate(2, 0)
	}
	capWords := []string{"CRITICAL_LAG", "it gets 8 records a second, and is capped at 1", "not catching up", "Raise topic.consumption.rate.limit", "pinot-remediator heal orders --partition=0 --remedy=force-commit", "!HEALTHY"}
	for name, c := range map[string]struct {
		hasKafka bool
		strike   func(table)
		output   string
		code     int
		takes    time.Duration
		wants    []string
	}{
		"a busy table":                 {true, func(table) {}, "text", 0, 2 * time.Second, []string{"HEALTHY", " 0s "}},
		"an idle one":                  {false, func(orders table) { orders.SetRate(0) }, "text", 0, 2 * time.Second, []string{"HEALTHY", " 0s "}},
		"a capped one":                 {true, capped, "text", 1, 20 * time.Second, capWords},
		"that, without Kafka access":   {false, capped, "text", 1, 20 * time.Second, append(capWords, " >=", "has waited at least")},
		"that, as JSON":                {true, capped, "json", 1, 20 * time.Second, []string{`"late_reason":"topic_rate_limit"`, `"staleness_seconds":1`}},
		"a frozen one":                 {true, func(orders table) { orders.Freeze(0) }, "text", 2, 20 * time.Second, []string{"consumer_frozen", " 24m"}},
		"one that is only a bit late":  {true, func(orders table) { orders.SetSpeed(1, 7) }, "text", 0, 20 * time.Second, []string{"HEALTHY", "its server reads more slowly", " 3m"}},
		"one that makes no row at all": {true, func(orders table) { orders.PrefixRecords(0, 1) }, "text", 2, 20 * time.Second, []string{"DROPPING_RECORDS"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cluster := pinottest.New()
				orders := cluster.AddTable(pinottest.TableSpec{Name: "orders", Partitions: 3, Rate: 8})
				orders.SetDecoder(pinottest.JSONDecoder)
				time.Sleep(time.Minute)
				c.strike(orders)
				time.Sleep(24 * time.Minute)

				sources := observe.Sources{Pinot: pinottest.NewClient(cluster), Limits: health.DefaultLimits()}
				if c.hasKafka {
					sources.Kafka = cluster
				}
				options := check.Options{Tables: []string{"orders"}, Window: 20 * time.Second, EndsEarly: true, MaxStall: 10 * time.Minute, MaxStaleness: 10 * time.Minute, Output: c.output}
				var out strings.Builder
				started := time.Now()
				err := check.Run(t.Context(), sources, options, cli.IO{Out: &out, Err: io.Discard})
				if missing := clitest.Missing(out.String(), c.wants...); exitCodeOf(err) != c.code || missing != nil || time.Since(started) != c.takes {
					t.Errorf("%v after %s; want %q in\n%s", err, time.Since(started), missing, out.String())
				}
				time.Sleep(10 * time.Minute)
			})
		})
	}
}
