// Package check is the exporter's one-shot check, for people with no monitoring and for cron.
package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/exporter/internal/audit"
	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/suggest"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// The exit codes, which are those of Nagios plugins.
const (
	ExitLag     = 1
	ExitStalled = 2
	ExitUnknown = 3
)

// Options are the check's flags.
type Options struct {
	Tables   []string
	Includes func(table string) bool
	// Unmatched gives the patterns that do nothing. Nil is none.
	Unmatched func(tables []string) []config.Unmatched
	Window    time.Duration
	// EndsEarly lets the watch of a table end once it leaves no doubt.
	EndsEarly bool
	MaxStall  time.Duration
	// MaxProvedStall is as in health.Limits.
	MaxProvedStall time.Duration
	MaxLag         int64
	MaxStaleness   time.Duration
	Output         string
	// Settings are those that the advice goes by.
	Settings config.Remediation
	// Account is what the tables' records are accounted for with. If it is nil, the question is only whether they consume.
	Account *audit.Sources
	audit.Scope
}

// Run watches the tables, prints the report, and returns a cli.Exit unless all is well.
func Run(ctx context.Context, sources observe.Sources, o Options, streams cli.IO) error {
	if o.MaxLag < 0 {
		return errors.New("--max-lag must be 0 or more")
	}
	names, listErr := sources.Pinot.Tables(ctx)
	if listErr == nil && o.Unmatched != nil {
		for _, unmatched := range o.Unmatched(names) {
			fmt.Fprintln(streams.Err, cli.Printable("Ignored: "+unmatched.Detail))
		}
	}
	names, err := choose(names, listErr, o)
	if err != nil {
		if o.Output == "json" {
			_ = report{Tables: []tableReport{}, Error: err.Error()}.writeJSON(streams.Out) // the error below matters more
		}
		return err
	}
	sources.Limits.MaxStall, sources.Limits.MaxLag, sources.Limits.Backdate = o.MaxStall, o.MaxLag, true
	sources.Limits.MaxProvedStall = o.MaxProvedStall
	sources.Limits.MaxStaleness = o.MaxStaleness
	windowEnd := time.Now().Add(o.Window)
	oneDone, stop := showProgress(streams.Err, "Watching", len(names))
	cases := watchAll(ctx, &observe.Cluster{Sources: func() observe.Sources { return sources }}, names, o, oneDone)
	stop()
	r := newReport(names, cases)
	r.tablesAreNamed = len(o.Tables) > 0
	r.ConsumingOnly = o.Account == nil
	if !r.ConsumingOnly {
		oneDone, stop := showProgress(streams.Err, "Counting the records of", len(r.Tables))
		r.addAccounts(ctx, o, windowEnd, oneDone)
		stop()
	}
	r.judge(o.Scope, sources.Kafka != nil)
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	if listErr != nil && len(o.Tables) == 0 {
		r.Error = "some tables could not be listed: " + listErr.Error()
	}
	write := r.writeText
	if o.Output == "json" {
		write = r.writeJSON
	}
	if err := write(streams.Out); err != nil {
		return err
	}
	if code := r.exitCode(); code != 0 {
		return cli.Exit{Code: code}
	}
	return nil
}

func choose(all []string, listErr error, o Options) ([]string, error) {
	if listErr != nil && len(all) == 0 {
		return nil, listErr
	}
	var chosen []string
	for _, text := range o.Tables {
		named, err := matching(text, all)
		if err != nil {
			return nil, errors.Join(err, listErr)
		}
		chosen = append(chosen, named...)
	}
	if len(o.Tables) == 0 {
		chosen = slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !o.Includes(name) })
	}
	if len(chosen) == 0 && len(all) > 0 {
		return nil, fmt.Errorf("the filters leave out all %d real-time tables, such as %s", len(all), all[0])
	}
	slices.Sort(chosen)
	return slices.Compact(chosen), nil
}

// matching fails unless each item of a list matches a table.
func matching(text string, all []string) ([]string, error) {
	tables, err := config.NameOrPattern(text, all)
	if err != nil {
		return nil, err
	}
	for _, item := range tables.Items() {
		if !slices.ContainsFunc(all, item.Match) {
			return nil, fmt.Errorf("there is no real-time table %q%s", item, suggest.DidYouMean(item.String(), all))
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !tables.Match(name) }), nil
}

// worstFirst is the order of the report, with each status's exit code.
var worstFirst = []struct {
	status health.Status
	code   int
}{
	{health.StalledCommit, ExitStalled}, {health.NoConsumingSegments, ExitStalled}, {health.DroppingRecords, ExitStalled}, {health.CriticalLag, ExitLag},
	{health.Unknown, ExitUnknown}, {health.Paused, 0}, {health.Healthy, 0},
}

func rank(status health.Status) int {
	for i, entry := range worstFirst {
		if entry.status == status {
			return i
		}
	}
	return len(worstFirst)
}
