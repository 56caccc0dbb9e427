//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

const (
	trialsPerFault = 5
	giveUpAfter    = 6*time.Minute + 30*time.Second
	// never is the time of what did not happen.
	never = 24 * time.Hour
)

// A timedFault is a row of BenchmarkTimeToHeal.
type timedFault struct {
	name   string
	target time.Duration
	table  stack.TableSpec
	inject func(testing.TB, *stack.Table)
}

func timedFaults() []timedFault {
	pair := stack.TableSpec{Partitions: 1, FlushRows: 1000}
	single := stack.TableSpec{Partitions: 1, FlushRows: 1000, Replicas: 1}
	return []timedFault{
		// It is reset only while its server is seen to read another partition.
		{"hung_only_replica", 6 * time.Minute, stack.TableSpec{Partitions: 4, Replicas: 1}, hangAndFeed},
		{"hung_beside_peer", time.Minute, stack.TableSpec{Partitions: 1}, hangAndFeed},
		{"new_partition", 2 * time.Minute, pair, addPartition},
		{"dead_committer", 150 * time.Second, pair, killThread},
		{"dead_only_replica", 35 * time.Second, single, killThread},
		{"error_at_start", 35 * time.Second, pair, failStart},
		{"all_offline", 35 * time.Second, pair, takeAllOffline},
	}
}

// hangAndFeed hangs a replica of partition 0. The thread is caught by its next record, and the feed starts once it can catch no other.
func hangAndFeed(t testing.TB, table *stack.Table) {
	undo := undoLater(t, got(table.HangConsumers(serverOf(t, table)))(t))
	must(t, table.Produce(t.Context(), 0, 20))
	time.AfterFunc(5*time.Second, func() { // if this fails, the trial does
		_ = undo()
		feed(t, table, 2)
	})
}

// A trial is one fault in one table.
type trial struct {
	table   *stack.Table
	started time.Time
	// seen is when the exporter first gave the cause.
	seen, alert, jmx, recovery time.Duration
}

// BenchmarkTimeToHeal gives the same faults to the guard and to Pinot alone. Rules, intervals and the cap are the shipped ones.
// The brakes are off, since the trials together would be a storm.
// Pinot alone and the rules on JMX get one trial each. Pinot's own validation, which comes hourly, does not run in that time.
func BenchmarkTimeToHeal(b *testing.B) {
	g := startGuard(b, stack.GuardSpec{Tables: "guarded_.*", Live: true, Shipped: true, Kafka: true, Config: noBrakes})
	faults := timedFaults()
	guarded := make([][]*trial, len(faults))
	alone := make([]*trial, len(faults))
	newTrial := func(f timedFault, name string) *trial {
		f.table.Name = name
		table := newTable(b, f.table)
		produced(b, table, 10)
		return &trial{table: table, seen: never, alert: never, jmx: never, recovery: never}
	}
	for i, f := range faults {
		for n := range trialsPerFault {
			guarded[i] = append(guarded[i], newTrial(f, fmt.Sprint("guarded_", f.name, n)))
		}
		alone[i] = newTrial(f, "alone_"+f.name)
	}
	for _, t := range slices.Concat(guarded...) {
		awaitHealthy(b, g, t.table)
	}
	jmx := watchJMX(b)

	var running sync.WaitGroup
	begin := func(f timedFault, t *trial) {
		f.inject(b, t.table)
		t.started = time.Now()
		must(b, t.table.Produce(b.Context(), 0, 20))
		running.Go(func() { t.time(b, g, jmx) })
	}
	for i, f := range faults { // these take longest
		begin(f, alone[i])
	}
	for i, f := range faults {
		for _, t := range guarded[i] {
			time.Sleep(rand.N(10 * time.Second)) // so that the trials meet the polls, scrapes and rules at different moments
			begin(f, t)
		}
	}
	running.Wait()

	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "\nPinot %s, the median and the worst of %d trials\nFAULT\tALERT\tROWS\tTARGET\tROWS, Pinot alone\tA RULE ON JMX\n", cluster.Version, trialsPerFault)
	for i, f := range faults {
		alerts := sortedTimes(guarded[i], func(t *trial) time.Duration { return t.alert })
		rows := sortedTimes(guarded[i], func(t *trial) time.Duration { return t.recovery })
		fmt.Fprintf(out, "%s\t%s, %s\t%s, %s\t%.0f s\t%s\t%s\n", f.name, shown(alerts[trialsPerFault/2]), shown(slices.Max(alerts)),
			shown(rows[trialsPerFault/2]), against(slices.Max(rows), f.target), f.target.Seconds(), shown(alone[i].recovery), shown(alone[i].jmx))
	}
	must(b, out.Flush())
	fmt.Fprintln(out, "\nWhere the time of each worst trial goes\nFAULT\tPOLLS\tTHRESHOLD, SCRAPE, RULES\tALERTMANAGER\tOUR OWN WATCH\tCURE")
	for i, f := range faults {
		worst := slices.MaxFunc(guarded[i], func(a, b *trial) int { return cmp.Compare(a.recovery, b.recovery) })
		incidents := got(g.Incidents(b.Context(), worst.table.Name))(b)
		fmt.Fprintf(out, "%s\t%s\n", f.name, strings.Join(worst.stages(incidents), "\t"))
		if worst.recovery > f.target {
			b.Logf("%s: %+v", worst.table.Name, incidents)
		}
	}
	must(b, out.Flush())
}

// stages has a dash for each that was not reached.
func (t *trial) stages(incidents []stack.Incident) (stages []string) {
	firstEvent := func(kind string) time.Duration {
		for _, incident := range slices.Backward(incidents) {
			if i := slices.IndexFunc(incident.Timeline, func(e stack.Event) bool { return e.Kind == kind }); i >= 0 {
				return incident.Timeline[i].Time.Sub(t.started)
			}
		}
		return never
	}
	var last time.Duration
	for _, end := range []time.Duration{t.seen, t.alert, firstEvent("alert"), firstEvent("call"), t.recovery} {
		if end == never {
			stages = append(stages, "-")
			continue
		}
		stages = append(stages, shown(max(0, end-last)))
		last = max(last, end)
	}
	return stages
}

func sortedTimes(trials []*trial, of func(*trial) time.Duration) (times []time.Duration) {
	for _, t := range trials {
		times = append(times, of(t))
	}
	slices.Sort(times)
	return times
}

// time ends when every answer of the broker has the records that waited behind the fault. Other queries take their turns
// at the replicas too, so it takes many answers in a row to reach each.
func (t *trial) time(b *testing.B, g *stack.Guard, jmx *jmxRules) {
	const answersInARow = 20
	waiting := t.table.Produced()
	count := fmt.Sprintf("SELECT COUNT(*) FROM %s WHERE id <= %d", t.table.Name, waiting)
	cause := regexp.MustCompile(fmt.Sprintf(`(?m)^pinot_partition_cause_seconds\{.*table=%q`, t.table.Name))
	hasThem := func() bool {
		for range answersInARow {
			if rows, err := cluster.Query(b.Context(), count); err != nil || int(rows[0][0]) < waiting {
				return false
			}
		}
		return true
	}
	for ; time.Since(t.started) < giveUpAfter; time.Sleep(time.Second) {
		if t.seen == never {
			if scrape, _ := stack.Call(b.Context(), http.MethodGet, g.ExporterURL+"/metrics", ""); cause.Match(scrape) {
				t.seen = time.Since(t.started)
			}
		}
		if t.alert == never {
			if alerts, _ := g.Series(b.Context(), fmt.Sprintf(`ALERTS{alertname="PinotStalledCommit", table=%q}`, t.table.Name)); len(alerts) > 0 {
				t.alert = time.Since(t.started)
			}
		}
		if t.jmx == never && jmx.fireFor(t.table.Name) {
			t.jmx = time.Since(t.started)
		}
		if hasThem() {
			t.recovery = time.Since(t.started)
			return
		}
	}
}

func shown(d time.Duration) string {
	if d == never {
		return fmt.Sprintf("not in %.0f s", giveUpAfter.Seconds())
	}
	return fmt.Sprintf("%.0f s", d.Seconds())
}

func against(d, target time.Duration) string {
	if d > target {
		return shown(d) + " MISS"
	}
	return shown(d)
}
