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

func TestBadRecords(t *testing.T) {
	type table = *pinottest.Table
	prefixed := func(orders table) { orders.PrefixRecords(0, 1) }
	tombstones := func(orders table) {
		go func() {
			for range 30 {
				orders.ProduceTombstones(0, 10)
				time.Sleep(time.Second)
			}
		}()
	}
	for name, c := range map[string]struct {
		spec     pinottest.TableSpec
		hasKafka bool
		strike   func(table)
		code     int
		wants    []string
	}{
		"a record that kills": {pinottest.TableSpec{Rate: 10, FlushRows: 350}, false, func(orders table) { orders.ProduceFatal(0, pinottest.InvalidJSON) }, 2, []string{
			"bad_record", "offsets 0 to 349", "column name, JSON index", "Such a row is kept with its text", "!disk",
			`Patch:    [ {"op":"add","path":"/tableIndexConfig/jsonIndexConfigs","value":{"name":{"skipInvalidJson":true}}} ]`,
		}},
		"a total drop": {pinottest.TableSpec{Rate: 10}, true, prefixed, 2, []string{
			"DROPPING_RECORDS", "five-byte prefix", "Failed to decode StreamMessage", "pinot-remediator recover orders", "!HEALTHY", "!secret", "!tombstones",
		}},
		"a total drop, without Kafka access":          {pinottest.TableSpec{Rate: 10}, false, prefixed, 2, []string{"DROPPING_RECORDS", "tombstones would look the same", "If it has none, these are tombstones"}},
		"tombstones":                                  {pinottest.TableSpec{}, true, tombstones, 0, []string{"HEALTHY", "!rows_dropped"}},
		"a burst of tombstones, without Kafka access": {pinottest.TableSpec{}, false, func(orders table) { orders.ProduceTombstones(0, 100) }, 0, []string{"HEALTHY"}},
		"tombstones of an upsert table":               {pinottest.TableSpec{Upsert: "FULL"}, false, tombstones, 0, []string{"!DROPPING_RECORDS"}},
		"a filter that lets nothing through":          {pinottest.TableSpec{Rate: 10, KeepOneIn: 100_000}, true, func(table) {}, 0, []string{"HEALTHY", "!DROPPING_RECORDS"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cluster := pinottest.New()
				c.spec.Name = "orders"
				c.spec.Partitions = 1
				orders := cluster.AddTable(c.spec)
				orders.SetDecoder(pinottest.JSONDecoder)
				time.Sleep(30 * time.Second)
				c.strike(orders)
				time.Sleep(6 * time.Second)

				sources := observe.Sources{Pinot: pinottest.NewClient(cluster), Limits: health.DefaultLimits()}
				if c.hasKafka {
					sources.Kafka = cluster
				}
				var out strings.Builder
				options := check.Options{Includes: func(string) bool { return true }, Window: 20 * time.Second, Output: "text"}
				err := check.Run(t.Context(), sources, options, cli.IO{Out: &out, Err: io.Discard})
				if missing := clitest.Missing(out.String(), c.wants...); exitCodeOf(err) != c.code || missing != nil {
					t.Errorf("%v; want %q in\n%s", err, missing, out.String())
				}
				time.Sleep(time.Minute)
			})
		})
	}
}
