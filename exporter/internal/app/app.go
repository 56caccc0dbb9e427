// Package app is the exporter's command line.
package app

import (
	"context"
	"errors"
	"hash/fnv"
	"slices"
	"strconv"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/version"
	"github.com/prometheus/exporter-toolkit/web"
	"golang.org/x/sync/errgroup"

	"github.com/pinot-guard/pinot-guard/exporter/internal/audit"
	"github.com/pinot-guard/pinot-guard/exporter/internal/check"
	"github.com/pinot-guard/pinot-guard/exporter/internal/metrics"
	"github.com/pinot-guard/pinot-guard/exporter/internal/poll"
	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/threshold"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// Name is the program's name.
const Name = "pinot-exporter"

const description = "Tells stuck from idle in Apache Pinot's real-time ingestion, and says why. It never changes Pinot."

// Run runs the exporter.
func Run(ctx context.Context, args []string, streams cli.IO) error {
	a := cli.New(Name, description, ":9780", streams)
	var polling poll.Options
	var exposing metrics.Options
	cli.Duration(a.Flag("poll.interval", "How often each table is read."), 15*time.Second, &polling.Interval)
	cli.Duration(a.Flag("query.interval", "How often each table's rows are counted."), time.Minute, &polling.QueryInterval)
	cli.Duration(a.Flag("poll.stale-after", "The age from which a table's verdict is no longer HEALTHY. At least three poll intervals are allowed."), 3*time.Minute, &polling.StaleAfter)
	a.Flag("shard", "Which part of the tables this exporter takes, from 0.").Default("0").UintVar(&exposing.Shard)
	a.Flag("total-shards", "How many exporters share the tables.").Default("1").UintVar(&exposing.TotalShards)
	a.Flag("metrics.per-replica", "Export a series for each replica. The alerts work without them.").Default("true").BoolVar(&exposing.PerReplica)
	var historyPace uint
	a.Flag("account.segments-per-second", "Cap on reading the tables' histories, to account for their records. 0 keeps no account.").Default("1500").UintVar(&historyPace)
	acceptsConfigDrops := a.Flag("accept-config-drops", "Take the records that a filter, rollup, unnest, dedup or task may have dropped as meant.").Bool()
	a.Command("serve", "Serve metrics.").Default()

	var checking check.Options
	checkCommand := a.Command("check", "Watch for a moment, account for the records, and report. Exits 0 if all is well, "+
		"1 on lag or flawed records, 2 on a stall or missing records, 3 if it cannot tell.")
	checkCommand.Arg("table", "Only these tables: names, lists or patterns.").StringsVar(&checking.Tables)
	var hasWindow bool
	window := checkCommand.Flag("window", "How long to watch. Unless this is given, a table that leaves no doubt is watched for a moment only.")
	cli.Duration(window.IsSetByUser(&hasWindow), 20*time.Second, &checking.Window)
	var hasMaxStall bool
	maxStall := checkCommand.Flag("max-stall", "How long a replica may stand still before a backlog. Unless this is given, a proved freeze is a stall after "+cli.Short(threshold.Proved)+".")
	cli.Duration(maxStall.IsSetByUser(&hasMaxStall), threshold.Stall, &checking.MaxStall)
	checkCommand.Flag("max-lag", "How many records a replica may be behind; 0 is no limit.").Default(strconv.Itoa(threshold.LagRecords)).Int64Var(&checking.MaxLag)
	cli.Duration(checkCommand.Flag("max-stale", "How long a record may wait to reach queries."), threshold.Stale, &checking.MaxStaleness)
	var consumingOnly bool
	checkCommand.Flag("consuming-only", "Ask only whether the tables are consuming, and check no records.").BoolVar(&consumingOnly)
	addSinceFlag(checkCommand, &checking.Scope)
	checkCommand.Flag("output", "text or json.").Default("text").EnumVar(&checking.Output, "text", "json")

	var auditing audit.Options
	auditCommand := a.Command("audit", "Account for every offset of a table. Exits 0 if nothing is lost, "+
		"1 if records were dropped or repeated, 2 if records are missing, 3 if it cannot tell.")
	auditCommand.Arg("table", "The table.").Required().StringVar(&auditing.Table)
	addSinceFlag(auditCommand, &auditing.Scope)
	auditCommand.Flag("deep", "Count the records of doubtful ranges in Kafka. Needs Kafka access.").BoolVar(&auditing.Deep)
	auditCommand.Flag("deep-mib-per-second", "Cap on what --deep reads.").Default("10").Float64Var(&auditing.MiBPerSecond)
	auditCommand.Flag("output", "text or json.").Default("text").EnumVar(&auditing.Output, "text", "json")

	polling.Includes = func(table string) bool {
		return a.Includes(table) && shardOf(table, exposing.TotalShards) == exposing.Shard
	}
	command, err := a.Parse(args)
	if err == nil && exposing.Shard >= exposing.TotalShards {
		err = errors.New("--shard counts from 0, and must be less than --total-shards")
	}
	if err == nil && a.ConfigCheck {
		return a.CheckConfig(anyConfig)
	}
	var runtime *cli.Runtime
	if err == nil {
		runtime, err = a.Start(anyConfig)
	}
	if err == nil {
		defer runtime.Close()
		checking.AcceptsConfigDrops = *acceptsConfigDrops
		auditing.AcceptsConfigDrops = *acceptsConfigDrops
		polling.Settings = func() config.Remediation { return runtime.Config().Remediation }
		polling.Unmatched = runtime.Unmatched
		polling.Owners = func() config.Owners { return runtime.Config().Owners }
		if historyPace > 0 {
			pace := audit.NewPace(float64(historyPace))
			sources := func() audit.Sources { return auditSources(runtime) }
			polling.Follow = func(table string) *audit.Follower {
				follower := audit.NewFollower(table, sources, pace)
				follower.AcceptsConfigDrops = *acceptsConfigDrops
				return follower
			}
		}
		switch command {
		case checkCommand.FullCommand():
			checking.EndsEarly = !hasWindow
			checking.Includes = polling.Includes
			checking.Unmatched = runtime.Unmatched
			if !hasMaxStall {
				checking.MaxProvedStall = threshold.Proved
			}
			if historyPace > 0 && !consumingOnly {
				checking.Account = new(auditSources(runtime))
			}
			checking.Settings = runtime.Config().Remediation
			err = check.Run(ctx, runtime.Sources(), checking, streams)
		case auditCommand.FullCommand():
			err = audit.Run(ctx, auditSources(runtime), auditing, streams)
		default:
			polling.StaleAfter = max(polling.StaleAfter, 3*polling.Interval)
			logWhatIsOff(runtime, polling)
			return serve(ctx, runtime, polling, exposing)
		}
	}
	// To a script, 1 and 2 are verdicts on Pinot.
	givesVerdict := slices.Contains(args, checkCommand.FullCommand()) || slices.Contains(args, auditCommand.FullCommand())
	if _, decided := errors.AsType[cli.Exit](err); err != nil && !decided && givesVerdict {
		return cli.Exit{Code: check.ExitUnknown, Err: err}
	}
	return err
}

func addSinceFlag(command *kingpin.CmdClause, scope *audit.Scope) {
	cli.OptionalDuration(command.Flag("since", "Account only for the segments that were open in this time, such as 24h. By default, all."), &scope.Since)
}

func logWhatIsOff(runtime *cli.Runtime, polling poll.Options) {
	if runtime.Kafka() == nil {
		runtime.LogOff(cli.KafkaAccess, "A new partition goes unseen, nothing warns before retention takes records, and before Pinot 0.12 a freeze looks idle. Turn it on with --kafka.enabled.")
	}
	if polling.Follow == nil {
		runtime.LogOff("The account of records", "No alert says that records are missing. Set --account.segments-per-second above 0.")
	}
}

func auditSources(runtime *cli.Runtime) audit.Sources {
	sources := audit.Sources{Pinot: runtime.Sources().Pinot, Limits: runtime.Sources().Limits, Accepted: runtime.Config().AcceptedLosses}
	if pool := runtime.Kafka(); pool != nil {
		sources.Kafka = pool
	}
	return sources
}

func anyConfig(*config.Config) error { return nil }

// shardOf must never change: exporters of two releases run side by side during an upgrade.
func shardOf(table string, total uint) uint {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(table))
	return uint(uint64(hash.Sum32()*2654435761) * uint64(total) >> 32)
}

func serve(ctx context.Context, runtime *cli.Runtime, polling poll.Options, exposing metrics.Options) error {
	poller := poll.New(runtime.Sources, polling, runtime.Logger)
	exposing.Interval = polling.Interval
	exposing.Controller = runtime.Sources().Pinot.Address()
	landing, err := web.NewLandingPage(web.LandingConfig{
		Name: "Pinot exporter", Description: description, Version: version.Info(), Profiling: "false",
		Links: []web.LandingLinks{{Address: "/metrics", Text: "Metrics"}},
	})
	if err != nil {
		return err
	}
	mux := runtime.Routes(poller.Ready, metrics.NewCollector(poller.Snapshot, exposing).Families)
	mux.Handle("GET /{$}", landing)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return runtime.Serve(ctx, mux) })
	group.Go(func() error {
		poller.Run(ctx)
		return nil
	})
	return group.Wait()
}
