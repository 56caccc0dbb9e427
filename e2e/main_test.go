//go:build e2e

package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
)

// One cluster serves the whole run. Top-level tests run one after another, as some of them stop its servers.
var cluster *stack.Cluster

// A stopper is a group of processes that a test has started.
type stopper interface{ Stop() }

// running has the stoppers, for Ctrl-C, when no test's cleanup runs.
var running sync.Map

func TestMain(m *testing.M) {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	isBenchmark := flag.Lookup("test.bench").Value.String() != ""
	if cluster, err = stack.StartCluster(ctx, stack.ClusterOptions{JMX: isBenchmark}); err != nil {
		fmt.Fprintln(os.Stderr, "FAIL: the real cluster did not start:", err)
		os.Exit(1)
	}
	fmt.Println("Running against Pinot", cluster.Version, "in", cluster.Dir())
	result := make(chan int, 1)
	go func() { result <- m.Run() }()
	code := 1
	select {
	case code = <-result:
	case <-ctx.Done():
	}
	for group := range running.Range {
		group.(stopper).Stop()
	}
	if code != 0 {
		fmt.Println(cluster.Logs(15))
	}
	cluster.Stop()
	stop()
	os.Exit(code)
}

func wantText(t *testing.T, text string, wants ...string) {
	t.Helper()
	if missing := clitest.Missing(text, wants...); missing != nil {
		t.Errorf("want %q in: %s", missing, text)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// got is for calls with a result: got(f())(t).
func got[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		must(t, err)
		return value
	}
}

func eventually(t testing.TB, check func() error) {
	t.Helper()
	must(t, stack.Await(t.Context(), stack.Patience, check))
}

// givesOffsets is whether Pinot says where a stream ends. Where it does not, the guard needs Kafka access.
func givesOffsets() bool { return cluster.AtLeast(0, 12) }

// goesSilent is whether a server reports none of a table's consumers once it has begun to build a segment.
func goesSilent() bool { return givesOffsets() && !cluster.AtLeast(1, 5) }

// noBrakes lets many tables fail side by side.
const noBrakes = "remediation: {max_concurrent: 50, storm_tables: 50, pause_without_comment: true}"

// vouching is noBrakes from a user who has given their word for the stream.
const vouching = "remediation: {max_concurrent: 50, storm_tables: 50, pause_without_comment: true, max_replay_age: 6h}"

func startGuard(t testing.TB, spec stack.GuardSpec) *stack.Guard {
	t.Helper()
	g := got(stack.StartGuard(t.Context(), cluster.ControllerURL, spec))(t)
	stopAtEnd(t, g)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(g.Logs(60))
		}
	})
	return g
}

func stopAtEnd(t testing.TB, group stopper) {
	running.Store(group, nil)
	t.Cleanup(func() {
		running.Delete(group)
		group.Stop()
	})
}

func newTable(t testing.TB, spec stack.TableSpec) *stack.Table {
	t.Helper()
	table := got(cluster.CreateTable(t.Context(), spec))(t)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		if err := table.Drop(ctx); err != nil {
			t.Log(err)
		}
	})
	return table
}

// feed produces records until the function that it returns is called, or the test ends.
func feed(t testing.TB, table *stack.Table, perSecond int) func() {
	stop := table.Feed(t.Context(), perSecond)
	t.Cleanup(func() { _ = stop() })
	return func() { must(t, stop()) }
}

func awaitHealthy(t testing.TB, g *stack.Guard, table *stack.Table) {
	t.Helper()
	must(t, g.AwaitSeries(t.Context(), `pinot_table_status{table=%q, status="HEALTHY"}`, table.Name))
}

func neverFired(t testing.TB, g *stack.Guard, alerts, tables string) {
	t.Helper()
	query := fmt.Sprintf(`max_over_time(ALERTS{alertname=~%q, table=~%q, alertstate="firing"}[2h])`, alerts, tables)
	if series := got(g.Series(t.Context(), query))(t); len(series) > 0 {
		t.Errorf("false alarms: %v", series)
	}
}

func awaitSlack(t testing.TB, g *stack.Guard, texts ...string) {
	t.Helper()
	eventually(t, func() error {
		if len(g.Slack.Messages(texts...)) == 0 {
			return fmt.Errorf("no Slack message has %q; have %s", texts, g.Slack.Messages())
		}
		return nil
	})
}

// sent checks the changing calls that named a table, by a text that each must hold.
func sent(t testing.TB, g *stack.Guard, table *stack.Table, want ...string) {
	t.Helper()
	namesTable := regexp.MustCompile(`[/=]` + regexp.QuoteMeta(table.Name) + `(/|_REALTIME/|&|__)`)
	calls := slices.DeleteFunc(g.Tap.Changes(table.Name), func(call string) bool { return !namesTable.MatchString(call) })
	// Whether a commit needs a download depends on where the frozen thread was interrupted.
	if len(g.Tap.Changes(table.Name+"/forceCommit")) > 0 {
		calls = slices.DeleteFunc(calls, func(call string) bool { return strings.HasSuffix(call, "/reload") })
	}
	// So does whether a replica that was in ERROR needs a resume after its reset: any other table's change may start it first.
	wasInError := strings.HasSuffix(table.Name, "error_at_start") || table.Pauseless
	if wasInError && len(want) > 0 {
		calls = slices.DeleteFunc(calls, func(call string) bool { return strings.HasSuffix(call, resume) })
	}
	ok := len(calls) == len(want)
	for i := 0; ok && i < len(want); i++ {
		ok = strings.Contains(calls[i], want[i])
	}
	if !ok {
		t.Errorf("want calls with %q, have %q", want, calls)
	}
}

func newestSegment(t testing.TB, table *stack.Table, partition int) string {
	segment, _ := got(table.IdealState(t.Context()))(t).Newest(partition)
	return segment
}
