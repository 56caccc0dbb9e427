//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

const (
	// Polled each second, these cost the controller as many requests as 15 times the tables do at the shipped intervals.
	loadTables  = 20
	loadBacklog = 2_000_000
	loadWindow  = 20 * time.Second
)

// A load is what Pinot did in one run.
type load struct {
	rowsPerSecond float64
	controllerCPU float64 // in percent of a core
}

// BenchmarkLoadOnPinot has a new table read the same backlog in each run, as fast as it can, with the exporter on or off.
func BenchmarkLoadOnPinot(b *testing.B) {
	for i := range loadTables - 1 {
		newTable(b, stack.TableSpec{Name: fmt.Sprint("load_idle", i), Partitions: 1})
	}
	source := got(cluster.CreateTable(b.Context(), stack.TableSpec{Name: "load_source", Partitions: 1}))(b)
	must(b, source.Drop(b.Context())) // only its topic is needed
	for source.Produced() < loadBacklog {
		must(b, source.Produce(b.Context(), 0, 10_000))
	}

	runLoad(b, "load_warmup", source.Name, true) // the JVMs compile both paths
	runs := map[bool][]load{}
	for i, on := range []bool{false, true, true, false, false, true} { // each goes first in turn, against any drift
		runs[on] = append(runs[on], runLoad(b, fmt.Sprint("load_run", i), source.Name, on))
	}

	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "\nPinot %s, %d tables polled each second: the median (least to most) of %d runs\n", cluster.Version, loadTables, len(runs[true]))
	fmt.Fprintln(out, "WHAT\tEXPORTER OFF\tEXPORTER ON")
	row := func(what, format string, of func(load) float64) {
		fmt.Fprintf(out, "%s\t%s\t%s\n", what, spread(format, runs[false], of), spread(format, runs[true], of))
	}
	row("Rows ingested a second", "%.0f", func(l load) float64 { return l.rowsPerSecond })
	row("Controller CPU, % of a core", "%.1f", func(l load) float64 { return l.controllerCPU })
	must(b, out.Flush())
}

func spread(format string, runs []load, of func(load) float64) string {
	var values []float64
	for _, run := range runs {
		values = append(values, of(run))
	}
	slices.Sort(values)
	return fmt.Sprintf(format+" ("+format+" to "+format+")", values[len(values)/2], values[0], values[len(values)-1])
}

func runLoad(b *testing.B, name, topic string, exporterOn bool) load {
	ctx := b.Context()
	var exporter stack.Service
	if exporterOn {
		exporter = got(stack.StartService(ctx, b.TempDir(), filepath.Join(got(stack.Binaries())(b), "pinot-exporter"),
			"--pinot.controller-url="+cluster.ControllerURL, "--pinot.broker-url="+cluster.BrokerURL,
			"--pinot.table-include=load_.*", "--poll.interval=1s", "--query.interval=4s"))(b)
		defer exporter.Stop(syscall.SIGKILL)
		awaitPolled(b, exporter, loadTables-1)
	}
	// A commit would stop the rows for seconds, inside the window in one run and outside it in the next.
	table := got(cluster.CreateTable(ctx, stack.TableSpec{
		Name: name, Partitions: 1, FlushRows: loadBacklog + 1, Stream: map[string]string{"stream.kafka.topic.name": topic},
	}))(b)
	defer func() { must(b, table.Drop(ctx)) }()

	var first int
	eventually(b, func() (err error) {
		if first, err = table.Rows(ctx); err == nil && first == 0 {
			err = fmt.Errorf("%s has no rows", name)
		}
		return err
	})
	var l load
	started, before := time.Now(), got(cluster.Controller.Usage())(b).CPU
	for time.Since(started) < loadWindow {
		time.Sleep(time.Second)
		// Once the backlog is read, time says nothing of the pace.
		if rows := got(table.Rows(ctx))(b); rows < loadBacklog {
			l.rowsPerSecond = float64(rows-first) / time.Since(started).Seconds()
		}
	}
	l.controllerCPU = 100 * (got(cluster.Controller.Usage())(b).CPU - before).Seconds() / time.Since(started).Seconds()
	if l.rowsPerSecond <= 0 {
		b.Fatalf("%s stood still, or read the whole backlog within a second of its first %d rows", name, first)
	}
	if exporterOn {
		awaitPolled(b, exporter, loadTables)
	}
	return l
}

// awaitPolled keeps an exporter that cannot read Pinot from passing for a light one.
func awaitPolled(b *testing.B, exporter stack.Service, tables int) {
	eventually(b, func() error {
		metrics, err := stack.Call(b.Context(), http.MethodGet, exporter.URL+"/metrics", "")
		if polled := strings.Count(string(metrics), "\npinot_table_last_poll_success_timestamp_seconds{"); err == nil && polled < tables {
			err = fmt.Errorf("%d of %d tables have been polled\n%s", polled, tables, exporter.Log(10))
		}
		return err
	})
}
