package app

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/remediator/internal/backfill"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
	"github.com/pinot-guard/pinot-guard/remediator/internal/service"
	"github.com/pinot-guard/pinot-guard/remediator/internal/topics"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

type freshnessOptions struct {
	topic      string
	printPatch bool
	gap        int
	from       int64
	fromGiven  bool
}

func (p *program) addFreshnessCommands() map[string]func(context.Context) error {
	parent := p.Command("freshness", "Keep a table current: jump to the end of its stream, and backfill what was skipped.")
	setup := parent.Command("setup", "Give a table its backfill stream and topic. Shows both, and asks.")
	setup.Flag("topic", "The backfill topic. By default, the table's name and -backfill.").StringVar(&p.fresh.topic)
	setup.Flag("print-patch", "Change nothing, and print the JSON Patch for the table's config.").BoolVar(&p.fresh.printPatch)
	skip := parent.Command("skip", "Move the partitions that are behind to the end of the stream. Shows the plan, asks, and exits as heal does.")
	skip.Flag("partition", "Only this partition.").PlaceHolder("N").IsSetByUser(&p.healing.onePartition).IntVar(&p.healing.partition)
	p.addByFlag(setup)
	p.addByFlag(skip)
	backfill := parent.Command("backfill", "Copy a gap that was only reported. If someone has backfilled it by other means, its records will be there twice.")
	backfill.Flag("from", "The first offset that Pinot lacks, for a gap whose earlier copies cannot be proved.").
		PlaceHolder("OFFSET").IsSetByUser(&p.fresh.fromGiven).Int64Var(&p.fresh.from)
	dismiss := parent.Command("dismiss", "Give a gap up, or accept the loss of one that has ended as lost.")
	for _, command := range []*kingpin.CmdClause{setup, skip, backfill, dismiss} {
		command.Arg("table", "The table.").Required().StringVar(&p.table)
		command.Flag("yes", "Do not ask.").Short('y').BoolVar(&p.healing.yes)
		if command == backfill || command == dismiss {
			command.Arg("gap", "The gap's number.").Required().IntVar(&p.fresh.gap)
		}
	}
	gaps := parent.Command("gaps", "List the gaps, with their progress and the time left.")
	gaps.Arg("table", "Only this table, searched afresh.").StringVar(&p.table)
	gaps.Flag("output", "text or json.").Default("text").EnumVar(&p.listing.output, "text", "json")
	return map[string]func(context.Context) error{
		setup.FullCommand(): p.setup, skip.FullCommand(): p.skip, gaps.FullCommand(): p.gaps,
		backfill.FullCommand(): func(ctx context.Context) error {
			if p.fresh.fromGiven {
				return p.decideGap(ctx, "backfill", fmt.Sprintf("Records below offset %d are taken to be in Pinot. Any later one that Pinot already has may be there twice.", p.fresh.from))
			}
			return p.decideGap(ctx, "backfill", "Any of its records that Pinot got by other means than our copy will be there twice.")
		},
		dismiss.FullCommand(): func(ctx context.Context) error {
			return p.decideGap(ctx, "dismiss", "What has not been copied stays missing from Pinot.")
		},
	}
}

func clients(runtime *cli.Runtime) func() ledger.Clients {
	return func() ledger.Clients {
		sources := runtime.Sources()
		return ledger.Clients{Pinot: sources.Pinot, Kafka: topics.Through(runtime.Kafka()), MarkerLag: sources.Limits.MarkerLag}
	}
}

func installer(runtime *cli.Runtime, s *service.Service) backfill.Installer {
	return backfill.Installer{Clients: clients(runtime), Settings: settings(runtime), Engine: s.Engine, Window: s.Parts.Env.Window}
}

func (p *program) skip(ctx context.Context) error {
	p.remedy = config.Skip
	return p.heal(ctx)
}

func (p *program) setup(ctx context.Context) error {
	return p.withBackend(ctx, func(r backend) error {
		request := backfill.SetupRequest{Table: p.table, Topic: p.fresh.topic, By: p.person()}
		fmt.Fprintf(p.IO.Err, "Watching %s...\n", cli.Printable(p.table))
		plan, err := r.Setup(ctx, request)
		switch {
		case err != nil:
			return err
		case plan.Refusal != "":
			out := p.IO.Out
			if p.fresh.printPatch { // it may be going to a file
				out = p.IO.Err
			}
			fmt.Fprintln(out, cli.Printable(fmt.Sprintf("Refused (%s). %s", plan.Refusal, plan.Detail)))
			return notRepaired
		case p.fresh.printPatch:
			fmt.Fprint(p.IO.Err, cli.Printable(topicText(plan.Topic)+"Once the topic exists and the patch is applied, run "+request.Command()+" again, which starts the stream.\n"))
			p.out.printf("%s", patchText(plan.Patch))
			return nil
		case len(plan.Calls) > 0:
			if err := p.applySetup(ctx, r, request, plan); err != nil {
				return err
			}
		}
		p.out.printf("%s is set up.\n", plan.Table)
		if !plan.OptedIn {
			p.out.printf("To allow skips and backfill, add this to the remediator's config:\n  remediation:\n    tables:\n      - match: %q\n        freshness: true\n", regexp.QuoteMeta(plan.Table))
		}
		return nil
	})
}

func (p *program) applySetup(ctx context.Context, r backend, request backfill.SetupRequest, plan backfill.SetupPlan) error {
	p.out.printf("\n%s", topicText(plan.Topic))
	if plan.Patch != nil {
		p.out.printf("The table's config gets this JSON Patch, which adds the backfill stream:\n%s", patchText(plan.Patch))
	}
	p.out.printf("Then the backfill stream is started, by %s\n", plan.Calls[len(plan.Calls)-1])
	if plan.NotNow != "" {
		p.out.printf("\nNot now. %s\n", plan.NotNow)
		return notRepaired
	}
	if !p.mayGoAhead(ctx, r, plan.Live) {
		return notRepaired
	}
	request.Confirmed = plan.Calls
	_, err := r.Setup(ctx, request)
	return err
}

func topicText(topic *topics.Spec) string {
	if topic == nil {
		return ""
	}
	text := fmt.Sprintf("Kafka needs the topic %s, with %d partition, replication factor %d, and:\n", topic.Name, topic.Partitions, topic.Replicas)
	for _, key := range slices.Sorted(maps.Keys(topic.Config)) {
		text += "  " + key + "=" + topic.Config[key] + "\n"
	}
	return text
}

// patchText gives each operation a line.
func patchText(patch json.RawMessage) string {
	var operations []json.RawMessage
	if json.Unmarshal(patch, &operations) != nil {
		return "[]\n"
	}
	lines := make([]string, len(operations))
	for i, operation := range operations {
		lines[i] = "  " + string(operation)
	}
	return "[\n" + strings.Join(lines, ",\n") + "\n]\n"
}

func (p *program) gaps(ctx context.Context) error {
	service, err := p.service()
	if err != nil {
		return err
	}
	p.saySearching()
	answer, err := service.Gaps(ctx, p.table)
	ifNone := "No gaps."
	if answer.SearchError != "" {
		ifNone = "No gaps are known."
		fmt.Fprintln(p.IO.Err, cli.Printable("This list may lack some gaps: "+answer.SearchError))
	}
	if err := show(p, answer, gapRows(answer.Gaps), ifNone, err); err != nil {
		return err
	}
	if p.listing.output == "text" && p.table != "" { // the steps of a whole fleet would bury the list
		p.out.printSteps(answer.Gaps)
	}
	return nil
}

func (out printer) printSteps(reports []ledger.Report) {
	for _, r := range reports {
		if len(r.Steps) > 0 {
			out.printf("\nGap %d:\n", r.ID)
		}
		for _, step := range r.Steps {
			out.printf("  %s\n", step)
		}
	}
}

func gapRows(reports []ledger.Report) [][]string {
	rows := [][]string{{"TABLE", "GAP", "PARTITION", "OFFSETS", "FOUND (UTC)", "STATE", "DONE", "TIME LEFT", "NOTE"}}
	for _, r := range reports {
		left := ""
		if r.SecondsLeft != nil {
			left = cli.Short(time.Duration(*r.SecondsLeft) * time.Second)
		}
		offsets := fmt.Sprintf("%d-%d", r.From, r.To-1)
		if r.Size() == 0 {
			offsets = "none"
		}
		rows = append(rows, []string{
			r.Table, strconv.Itoa(r.ID), strconv.Itoa(r.Partition), offsets, r.Found.UTC().Format("2006-01-02 15:04"),
			string(r.State), r.Backfilled(), left, r.Note(),
		})
	}
	return rows
}

func (p *program) decideGap(ctx context.Context, decision, warning string) error {
	service, err := p.service()
	if err != nil {
		return err
	}
	if !p.healing.yes {
		p.out.printf("This will %s gap %d of %s. %s\n", decision, p.fresh.gap, p.table, warning)
		if !p.confirm(ctx) {
			p.out.printf("Nothing was changed.\n")
			return notRepaired
		}
	}
	var from *int64
	if p.fresh.fromGiven {
		from = &p.fresh.from
	}
	gap, err := service.DecideGap(ctx, decision, p.table, p.fresh.gap, from)
	if err != nil {
		return err
	}
	outcome := "is now " + string(gap.State)
	if gap.LossAccepted {
		outcome = "stays lost, and its loss is accepted"
	}
	p.out.printf("Gap %d of %s (%s) %s.\n", gap.ID, gap.Table, gap.Words(), outcome)
	return nil
}

// saySearching is for a person, since a long history takes seconds to read.
func (p *program) saySearching() {
	if cli.IsTerminal(p.IO.Err) {
		fmt.Fprintln(p.IO.Err, "Searching for gaps...")
	}
}
