package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/headline"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// controlsShown keeps the text short. The JSON has every record.
const controlsShown = 5

// exitOfState has the codes that check uses for a stall and for an unknown.
var exitOfState = map[headline.State]error{
	headline.AtFault:    cli.Exit{Code: 2},
	headline.CannotTell: cli.Exit{Code: 3},
}

func (p *program) status(ctx context.Context) error {
	service, err := p.service()
	if err != nil {
		return err
	}
	report, err := service.Report(ctx)
	switch {
	case err != nil:
		return err
	case report.Headline.State == "":
		return errors.New("the running remediator is of an older release, which does not say whether all is well; restart it with this one")
	case p.listing.output == "json":
		err = cli.WriteJSON(p.IO.Out, report)
	default:
		p.out.printHeadline(report.Headline)
		err = p.printStatus(report.Status)
	}
	return cmp.Or(err, exitOfState[report.Headline.State])
}

func (out printer) printHeadline(h headline.Headline) {
	lines := func(points []headline.Point) (lines []string) {
		for _, point := range points {
			lines = append(lines, strings.TrimSpace(point.Sentence()+" "+point.Next))
		}
		return lines
	}
	out.printf("%s\n", h.Title)
	if h.Checked != "" {
		out.printField("Checked", h.Checked)
	}
	out.printField("Faults", lines(h.Faults)...)
	out.printField("Unknown", lines(h.Doubts)...)
	out.printf("\n")
}

func (p *program) printStatus(status status.Status) error {
	now := time.Now()
	p.out.printField("Gates", gatesLine(status))
	p.out.printField("Pinot", pinotLine(status, now))
	p.out.printField("Journal", journalLine(status))
	p.out.printField("Holds", holdLines(status)...)
	p.out.printField("Storm", stormLine(status))
	p.out.printField("Repairs", repairLines(status)...)
	p.out.printField("Off", offLines(status)...)
	p.out.printField("Ignored", status.SomeIgnored()...)
	p.out.printField("Next", status.Outlook(config.Tables{})...)
	p.out.printf("\nOpen incidents: %d\n", len(status.Open))
	if len(status.Open) > 0 {
		if err := p.out.printRows(openRows(status.Open, now)); err != nil {
			return err
		}
	}
	if len(status.Controls) > 0 {
		p.out.printf("\nLatest commands:\n")
	}
	for _, control := range status.Controls[:min(len(status.Controls), controlsShown)] {
		p.out.printf("%s  %s\n", policy.Clock(control.Time), control.Text)
	}
	return nil
}

func gatesLine(s status.Status) string {
	switch {
	case !s.Live:
		return "dry run: it was started without " + status.ClosedGates(s.AutoRemediate, s.DryRun)
	case len(s.DryRunTables) > 0:
		return fmt.Sprintf("live for %d of %s: both are open, and the config keeps the rest in dry run", s.Pinot.Tables-len(s.DryRunTables), cli.Count(s.Pinot.Tables, "table"))
	}
	return "live: both are open"
}

func offLines(s status.Status) []string {
	var lines []string
	for _, off := range s.Off {
		lines = append(lines, off.Name+". "+off.Cost)
	}
	return lines
}

func pinotLine(s status.Status, now time.Time) string {
	view := s.Pinot
	controllers := strings.Join(s.Controllers, ", ")
	switch {
	case view.Checked.IsZero():
		return controllers + " has not answered yet"
	case view.Overdue:
		return fmt.Sprintf("%s is overdue with its answer, and last answered %s", controllers, ago(view.Answered, now))
	case view.Reachable && view.Failure != "":
		return fmt.Sprintf("%s answered in part %s: %s", controllers, ago(view.Checked, now), view.Failure)
	case view.Reachable:
		return fmt.Sprintf("%s answered %s, and has %s to guard", controllers, ago(view.Checked, now), cli.Count(view.Tables, "table"))
	case view.Answered.IsZero():
		return fmt.Sprintf("%s is unreachable, and has not answered since the start: %s", controllers, view.Failure)
	}
	return fmt.Sprintf("%s is unreachable, and last answered %s: %s", controllers, ago(view.Answered, now), view.Failure)
}

func ago(then, now time.Time) string {
	return cli.Short(max(0, now.Sub(then)).Round(time.Second)) + " ago"
}

func journalLine(s status.Status) string {
	if s.JournalWritable {
		return "writable"
	}
	return "cannot be written"
}

func holdLines(s status.Status) []string {
	var lines []string
	for _, hold := range s.Holds {
		line := hold.Words()
		isPattern := !hold.Tables.IsZero() && !hold.Tables.IsOneTable()
		if isPattern && !s.Pinot.Answered.IsZero() {
			line += "; covers " + cli.Count(len(hold.Covers), "table")
		}
		lines = append(lines, line)
	}
	for _, table := range slices.Sorted(maps.Keys(s.Shortfalls)) {
		lines = append(lines, table+", stopped because a repair lost rows, until "+command.Ack(table))
	}
	if len(lines) == 0 {
		return []string{"none"}
	}
	return lines
}

func stormLine(s status.Status) string {
	switch s.Storm.Phase {
	case policy.StormOn:
		line := "the brake is on until " + policy.Clock(s.StormUntil)
		if s.Storm.Tables > 0 {
			line += fmt.Sprintf(", as %d tables stalled together", s.Storm.Tables)
		}
		return line
	case policy.StormProbing:
		return "the brake has lifted, and one table is repaired at a time until a repair works"
	case policy.StormWidening:
		return fmt.Sprintf("the brake has lifted, and %d may be repaired at once", s.Storm.Width)
	}
	return "none"
}

func repairLines(s status.Status) []string {
	line := fmt.Sprintf("%d under way, %d in the queue", s.Repairing, len(s.Queue))
	if len(s.Queue) > 0 {
		line += ": " + cli.Names(s.Queue)
	}
	if s.HealAll == nil {
		return []string{line}
	}
	return []string{line, "heal --all has run since " + policy.Clock(s.HealAll.Started) + ": " + s.HealAll.Tally()}
}

func openRows(incidents []status.OpenIncident, now time.Time) [][]string {
	rows := [][]string{{"ID", "TABLE", "FOR AT LEAST", "PARTITIONS", "CAUSE", "OUTCOME", "REFUSAL"}}
	for _, i := range incidents {
		refusal := string(i.Refusal)
		if i.HoldEnded {
			refusal += " (the hold has ended)"
		}
		lasted := cli.Short(max(0, now.Sub(i.Began)).Round(time.Second))
		rows = append(rows, []string{fmt.Sprint(i.ID), i.Table, lasted, cli.Names(cli.Numbers(i.Partitions)), string(i.Cause), string(i.Outcome), refusal})
	}
	return rows
}
