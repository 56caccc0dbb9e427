// Command demo stops a partition of a real Pinot, and shows the alert, the repair and the rows coming back.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

const recordsPerSecond = 20

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx)
	interrupted := ctx.Err() != nil
	stop()
	if err != nil && !interrupted {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
	fmt.Println("\nEverything has been stopped.")
}

type demo struct {
	cluster *stack.Cluster
	guard   *stack.Guard
	orders  *stack.Table
	// Times are shown from the start, and then from the fault.
	zero     time.Time
	stopFeed func() error
}

func (d *demo) sayAt(t time.Time, format string, args ...any) {
	fmt.Printf("%6.1fs  %s\n", t.Sub(d.zero).Seconds(), fmt.Sprintf(format, args...))
}

func (d *demo) say(format string, args ...any) { d.sayAt(time.Now(), format, args...) }

func run(ctx context.Context) (err error) {
	d := &demo{zero: time.Now()}
	d.say("Starting ZooKeeper, Kafka and Pinot. The first run downloads them.")
	if d.cluster, err = stack.StartCluster(ctx, stack.ClusterOptions{}); err != nil {
		return err
	}
	defer d.cluster.Stop()
	d.say("Pinot %s is up. Starting the exporter, Prometheus, Alertmanager and the remediator (live).", d.cluster.Version)
	d.guard, err = stack.StartGuard(ctx, d.cluster.ControllerURL, stack.GuardSpec{
		Tables: ".*", Live: true, Kafka: true, Args: []string{"--remedy=pause-resume"}, Config: "remediation: {pause_without_comment: true}",
	})
	if err != nil {
		return err
	}
	defer d.guard.Stop()
	d.say("The demo shortens the timings: %s.", stack.Shortened)
	for _, act := range []func(context.Context) error{d.ingest, d.breakPartition, d.showRepair, d.countRecords} {
		if err := act(ctx); err != nil {
			return fmt.Errorf("%w\n%s", err, d.guard.Logs(20))
		}
	}
	fmt.Printf(`
The stack stays up until Ctrl-C, and gets records for an hour.
  Incidents     %s   (any user name; password %s)
  Prometheus    %s
  Alertmanager  %s
  Exporter      %s/metrics
  Pinot         %s
Try: bin/e2e/pinot-exporter check --kafka.enabled --pinot.controller-url=%[6]s
`, d.guard.RemediatorURL, stack.Key, d.guard.PrometheusURL, d.guard.AlertmanagerURL, d.guard.ExporterURL, d.cluster.ControllerURL)
	stop := d.orders.Feed(ctx, recordsPerSecond)
	<-ctx.Done()
	return stop()
}

func (d *demo) ingest(ctx context.Context) (err error) {
	if _, err = d.cluster.CreateTable(ctx, stack.TableSpec{Name: "quiet"}); err != nil {
		return err
	}
	if d.orders, err = d.cluster.CreateTable(ctx, stack.TableSpec{Name: "orders"}); err != nil {
		return err
	}
	d.stopFeed = d.orders.Feed(ctx, recordsPerSecond)
	if err := d.guard.AwaitSeries(ctx, `count(pinot_table_status{status="HEALTHY"}) == 2 and on () pinot_table_rows > 0`); err != nil {
		return err
	}
	d.say("Two tables are healthy: orders gets %d records a second in each of two partitions, and quiet gets none.", recordsPerSecond)
	return nil
}

func (d *demo) breakPartition(ctx context.Context) error {
	if err := d.orders.TakeOffline(ctx, 0, d.cluster.Servers...); err != nil {
		return err
	}
	d.zero = time.Now()
	fmt.Println()
	d.say("FAULT    Both replicas of partition 0 of orders give up consuming, and Pinot takes them OFFLINE.")
	alert, err := d.guard.AwaitAlert(ctx, "PinotStalledCommit", d.orders.Name)
	if err != nil {
		return err
	}
	rows, err := d.orders.Rows(ctx)
	if err != nil {
		return err
	}
	d.say("ALERT    PinotStalledCommit fires. %s.", alert.Annotations["cause"])
	d.say("ROWS     %d records have been produced, and Pinot has %d.", d.orders.Produced(), rows)
	return nil
}

func (d *demo) showRepair(ctx context.Context) error {
	var latest stack.Incident
	shown := 0
	err := stack.Await(ctx, stack.Patience, func() error {
		incidents, err := d.guard.Incidents(ctx, d.orders.Name)
		if err != nil || len(incidents) == 0 {
			return errors.Join(err, errors.New("the remediator has no incident"))
		}
		latest = incidents[len(incidents)-1]
		for _, event := range latest.Timeline[shown:] {
			d.sayAt(event.Time, "REPAIR   %s", event.Text)
		}
		if shown = len(latest.Timeline); latest.Outcome == "observing" || latest.Outcome == "repairing" {
			return fmt.Errorf("the remediator is still %s", latest.Outcome)
		}
		return nil
	})
	if err == nil && latest.Outcome != "healed" {
		return fmt.Errorf("the repair ended as %s: %s", latest.Outcome, latest.Detail)
	}
	return err
}

func (d *demo) countRecords(ctx context.Context) error {
	if err := d.stopFeed(); err != nil {
		return err
	}
	if err := d.orders.AwaitExactlyOnce(ctx); err != nil {
		return err
	}
	d.say("ROWS     Each of the %d records produced is in Pinot exactly once.", d.orders.Produced())
	alerts, err := d.guard.Series(ctx, `max_over_time(ALERTS{table="quiet", alertstate="firing"}[1h])`)
	d.say("QUIET    The idle table raised %d alerts.", len(alerts))
	return err
}
