package check_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pinot-guard/pinot-guard/exporter/internal/audit"
	"github.com/pinot-guard/pinot-guard/exporter/internal/check"
	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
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

func TestRecordsAreCausesAndChangeNoExitCode(t *testing.T) {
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
		says := func(output string, named []string, wants ...string) {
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
			if missing := clitest.Missing(out.String(), wants...); err != nil || missing != nil {
				t.Errorf("%v; want %q in\n%s", err, missing, out.String())
			}
		}
		says("text", nil,
			"holed     HEALTHY  1           2/2        0    hole",
			"holed, partition 0: the segments that held these offsets have been deleted.\n  Evidence: 1000 of the offsets 1000 to 1999",
			"Evidence: at least 30.0% of the consuming segment's records",
			"Not every record of aborted is accounted for: segments have fewer rows than offsets, as is usual",
			"Not every record of closed is accounted for: cannot read the table's history",
			"Not every record of later is accounted for: there was no time",
			"!intact, partition", "!record of intact")
		says("json", []string{"later"}, `"status":"HEALTHY"`, `"records":[{"partition":0,"cause":"hole"`, "2000 to 2999", "!unaccounted")
	})
}
