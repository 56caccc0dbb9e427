package check_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/exporter/internal/audit"
	"github.com/pinot-guard/pinot-guard/exporter/internal/check"
	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// slowHistory takes 20 s for a table's history, and refuses that of the table "closed".
type slowHistory struct{ *pinottest.Cluster }

func (s slowHistory) RoundTrip(r *http.Request) (*http.Response, error) {
	switch {
	case strings.HasSuffix(r.URL.Path, "/closed/zkmetadata"):
		return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody}, nil
	case strings.HasSuffix(r.URL.Path, "/zkmetadata"):
		time.Sleep(20 * time.Second)
	}
	return s.Cluster.RoundTrip(r)
}

func TestRecordsDecideTheResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := pinottest.New()
		tables := map[string]*pinottest.Table{}
		for _, name := range []string{"aborted", "closed", "dropping", "holed", "intact", "late", "later"} {
			tables[name] = cluster.AddTable(pinottest.TableSpec{Name: name, Partitions: 1, FlushRows: 1000, ReadCommitted: name == "aborted"})
			if name == "aborted" || name == "dropping" {
				tables[name].ProduceInvisible(0, 150)
				tables[name].Produce(0, 350)
			} else {
				tables[name].Produce(0, 3500)
			}
		}
		time.Sleep(2 * time.Minute)
		tables["holed"].DeleteSegment(0, 1)
		tables["later"].DeleteSegment(0, 2)

		client := pinottest.NewClient(slowHistory{cluster})
		says := func(code int, output string, named []string, wants ...string) {
			t.Helper()
			options := check.Options{
				Tables:   named,
				Includes: func(string) bool { return true },
				Window:   time.Minute,
				Output:   output,
				Account:  &audit.Sources{Pinot: client, Limits: health.DefaultLimits()},
			}
			var out strings.Builder
			err := check.Run(t.Context(), observe.Sources{Pinot: client, Limits: health.DefaultLimits()}, options, cli.IO{Out: &out, Err: io.Discard})
			if missing := clitest.Missing(out.String(), wants...); exitCodeOf(err) != code || missing != nil {
				t.Errorf("%v; want %q in\n%s", err, missing, out.String())
			}
		}
		says(2, "text", nil,
			"holed     AT FAULT     CONSUMING  1           2/2        0    0s     hole",
			"!HEALTHY",
			"holed, partition 0: the segments that held these offsets have been deleted.\n  Evidence: 1000 of the offsets 1000 to 1999",
			"Evidence: offsets 0 to 499; at least 30.0% of the consuming segment's records",
			"aborted: CANNOT TELL: segments have fewer rows than offsets, as is usual",
			"Not every record of closed is accounted for: cannot read the table's history",
			"Not every record of later is accounted for: there was no time",
			"intact, late: CANNOT TELL: Kafka was not asked", "Add --kafka.enabled", "add --consuming-only", "!intact, partition")
		says(2, "json", []string{"later"}, `"status":"HEALTHY","result":"at_fault"`, `"records":[{"partition":0,"cause":"hole"`, "2000 to 2999", "!unaccounted")
	})
}

func exitCodeOf(err error) int {
	if exit, ok := errors.AsType[cli.Exit](err); ok || err == nil {
		return exit.Code
	}
	return -1
}

// everyOffset is a Kafka with a record at each offset.
type everyOffset struct{ *pinottest.Cluster }

func (everyOffset) Read(_ context.Context, from stream.Position, to int64, _ int) (records []*kgo.Record, _ int64, _ error) {
	for offset := from.Offset; offset < to; offset++ {
		records = append(records, &kgo.Record{Offset: offset, Value: []byte("{}")})
	}
	return records, to, nil
}

func TestEachTableGetsAHeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := pinottest.New()
		cluster.AddTable(pinottest.TableSpec{Name: "busy", Rate: 300, FlushRows: 1000})
		cluster.AddTable(pinottest.TableSpec{Name: "upsert", Rate: 300, FlushRows: 1000, Upsert: "FULL"})
		cluster.AddTable(pinottest.TableSpec{Name: "filtered", Rate: 10, KeepOneIn: 2})
		cluster.AddTable(pinottest.TableSpec{Name: "dropping", DropAllRows: true}).Produce(0, 100)
		cluster.AddTable(pinottest.TableSpec{Name: "off"}).Disable()
		cluster.AddTable(pinottest.TableSpec{Name: "paused"}).Pause(pinot.ReasonAdministrative, "")
		cluster.AddTable(pinottest.TableSpec{Name: "kinesis", StreamType: "kinesis", Rate: 10})
		holed := cluster.AddTable(pinottest.TableSpec{Name: "holed", FlushRows: 1000})
		holed.Produce(0, 3500)
		time.Sleep(2 * time.Minute)
		holed.DeleteSegment(0, 1)

		client := pinottest.NewClient(cluster)
		sources := observe.Sources{Pinot: client, Kafka: cluster, Limits: health.DefaultLimits()}
		options := check.Options{Window: 20 * time.Second, Account: &audit.Sources{Pinot: client, Kafka: everyOffset{cluster}, Limits: sources.Limits}}
		says := func(tables string, code int, wants ...string) {
			t.Helper()
			var out strings.Builder
			options.Tables = []string{tables}
			err := check.Run(t.Context(), sources, options, cli.IO{Out: &out, Err: io.Discard})
			if missing := clitest.Missing(out.String(), wants...); exitCodeOf(err) != code || missing != nil {
				t.Errorf("%s: want exit code %d and %q, have %v and\n%s", tables, code, missing, err, &out)
			}
		}
		says("busy,upsert", 0, "busy, upsert: WELL: it is consuming or idle, and every offset is accounted for", "HEALTHY", "!Next:")
		says("paused", 0, "paused: WELL: a person has stopped it, and every offset")
		says("busy,filtered", 3, "filtered: CANNOT TELL: segments have fewer rows", "--accept-config-drops", "--consuming-only", "busy: WELL")
		says("off", 3, "off: CANNOT TELL: the table is disabled", "Enable it")
		says("kinesis", 3, "kinesis: CANNOT TELL: only the records of a table that reads Kafka", "--consuming-only")
		says("dropping,filtered", 1, "dropping: AT FAULT: Kafka has records that became no row", "100 of the offsets 0 to 99")
		says("*", 2, "holed: AT FAULT: queries lack some records", `{table: "holed", partition: 0, offsets: 1000 to 1999}`)

		options.Account.Accepted = config.AcceptedLosses{{Table: "holed", Partition: new(0), Offsets: &config.Offsets{First: 1000, Last: 1999}}}
		options.AcceptsConfigDrops = true
		says("holed,filtered", 0, "filtered, holed: WELL", "apart from what you have accepted", "!no record is lost")

		options.Account = nil
		sources.Kafka = nil
		says("holed,kinesis,filtered,off", 0, "Only consumption was checked, and not its records, nor whether the stream has a new partition", "!accounted for")
	})
}
