package check

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

const (
	retentionWarning = time.Hour
	mostListed       = 8

	noSegments = "the table has no stream segments at all"
)

func (r report) writeText(w io.Writer) error {
	var text strings.Builder
	if len(r.Tables) == 0 {
		text.WriteString("Pinot has no real-time tables.\n")
	} else {
		columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		fmt.Fprintln(columns, "TABLE\tRESULT\tSTATUS\tPARTITIONS\tCONSUMING\tLAG\tSTALE\tCAUSE")
		for _, t := range r.Tables {
			fmt.Fprintf(columns, "%s\t%s\t%s\t%d\t%s\t%s\t%s\t%s\n",
				oneLine(t.Table), t.Result.Words(), t.status(), len(t.Partitions), t.consuming(), t.lag(), t.waited(), cmp.Or(t.name(), t.worstRecords(), "-"))
		}
		_ = columns.Flush() // a Builder takes everything
	}
	r.writeHeadlines(&text)
	for _, t := range r.Tables {
		t.writeProblems(&text)
		t.writeRecords(&text)
	}
	r.writeOmissions(&text)
	r.writeNarrowing(&text)
	r.writeNotes(&text)
	if r.Error != "" {
		fmt.Fprintf(&text, "\n%s\n", r.Error)
	}
	_, err := io.WriteString(w, cli.Printable(text.String()))
	return err
}

// writeNotes gives each note once, with the tables that have it.
func (r report) writeNotes(w io.Writer) {
	var notes grouped[note]
	for _, t := range r.Tables {
		for _, n := range t.Notes {
			if r.helpsNow(t, n) {
				n.Topic = ""
				notes.add(n, t.Table)
			}
		}
	}
	for n, tables := range notes.all {
		fmt.Fprintf(w, "\nNote on %s: %s.\n  Fix:      %s\n", tables, n.Summary, n.Fix)
	}
}

// status keeps the word HEALTHY for a table that is well.
func (t tableReport) status() string {
	if t.Status == health.Healthy && t.code != 0 {
		return "CONSUMING"
	}
	return string(t.Status)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func (f finding) name() string {
	if f.OrCause != "" {
		return string(f.Cause) + " or " + string(f.OrCause)
	}
	return cmp.Or(string(f.Cause)+string(f.Reason), string(f.Late))
}

// group is the same for the partitions that one paragraph can speak for.
func (f finding) group() string { return f.name() + " " + f.NextStep }

func (t tableReport) consuming() string {
	consuming, expected := 0, 0
	for _, p := range t.Partitions {
		if p.ReplicasConsuming == nil {
			return "-"
		}
		consuming, expected = consuming+*p.ReplicasConsuming, expected+p.ReplicasExpected
	}
	if expected == 0 {
		return "-"
	}
	return fmt.Sprintf("%d/%d", consuming, expected)
}

// lag is that of the worst partition. One whose lag is unknown may be worse.
func (t tableReport) lag() string {
	worst, orMore := int64(-1), ""
	for _, p := range t.Partitions {
		if p.LagRecords == nil {
			orMore = "+"
		} else {
			worst = max(worst, *p.LagRecords)
		}
	}
	if worst < 0 {
		return "-"
	}
	return strconv.FormatInt(worst, 10) + orMore
}

func (s staleness) waited() string {
	switch {
	case s.Exact != nil:
		return short(math.Round(*s.Exact))
	case s.AtLeast != nil:
		return ">=" + short(math.Floor(*s.AtLeast))
	case s.AtMost != nil && *s.AtMost == 0:
		return "0s"
	case s.AtMost != nil:
		return "<=" + short(math.Ceil(*s.AtMost))
	}
	return "-"
}

// writeProblems gives each cause and its next step once, with the partitions that have it.
func (t tableReport) writeProblems(w io.Writer) {
	if t.Status == health.NoConsumingSegments {
		t.Summary, t.NextStep = noSegments, "Check its stream settings and the controller's log, then resume it."
	}
	if why := oneLine(t.PauseReason + " " + t.Evidence); t.Status == health.Paused && why != "" {
		fmt.Fprintf(w, "\n%s is paused: %s\n", oneLine(t.Table), why)
	}
	if len(t.Partitions) == 0 && t.Summary != "" {
		t.write(w, t.Table)
	}
	partitions := slices.Clone(t.Partitions)
	slices.SortStableFunc(partitions, func(a, b partitionReport) int { return cmp.Compare(rank(a.Status), rank(b.Status)) })
	ids := map[string][]string{}
	calls := map[string][]string{}
	for _, p := range partitions {
		ids[p.group()] = append(ids[p.group()], strconv.Itoa(p.Partition))
		calls[p.group()] = append(calls[p.group()], p.Calls...)
	}
	for _, p := range partitions {
		if list := ids[p.group()]; p.name() != "" && list != nil {
			p.Calls = slices.Compact(calls[p.group()]) // a validation is the same for every partition
			p.write(w, t.Table+", "+listPartitions(list))
			delete(ids, p.group())
		}
	}
	for _, p := range partitions {
		if p.StandingSeconds >= 1 && p.Status != health.StalledCommit && p.Late == "" {
			fmt.Fprintf(w, "\n%s, partition %d has stood still for %s with work to do, which is not yet a stall.\n", oneLine(t.Table), p.Partition, short(p.StandingSeconds))
		}
		if p.RetentionLeft != nil && *p.RetentionLeft < retentionWarning.Seconds() && p.Status != health.Healthy {
			fmt.Fprintf(w, "\n%s, partition %d: Kafka may delete uncommitted records in %s.\n", oneLine(t.Table), p.Partition, short(*p.RetentionLeft))
		}
	}
}

func listPartitions(ids []string) string {
	if len(ids) == 1 {
		return "partition " + ids[0]
	}
	return "partitions " + listSome(ids)
}

func listSome(names []string) string {
	if len(names) > mostListed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:mostListed], ", "), len(names)-mostListed)
	}
	return strings.Join(names, ", ")
}

func (f finding) write(w io.Writer, subject string) {
	fmt.Fprintf(w, "\n%s: %s.\n", oneLine(subject), f.Summary)
	if f.StallSeconds != nil && *f.StallSeconds > 0 {
		fmt.Fprintf(w, "  For:      at least %s\n", short(*f.StallSeconds))
	}
	if f.Evidence != "" {
		fmt.Fprintf(w, "  Evidence: %s\n", oneLine(f.Evidence))
	}
	if f.Cause == health.BadRecord {
		fmt.Fprintf(w, "  Where:    %s\n", oneLine(f.ExceptionSummary))
	}
	if f.Exception != "" {
		fmt.Fprintf(w, "  Error:    %s\n", f.Exception)
	}
	if f.LogSearch != "" {
		fmt.Fprintf(w, "  Log:      %s\n", oneLine(f.LogSearch))
	}
	if f.NextStep != "" {
		fmt.Fprintf(w, "  Next:     %s\n", f.NextStep)
	}
	for _, call := range f.Calls[:min(len(f.Calls), mostListed)] {
		fmt.Fprintf(w, "  Call:     %s\n", oneLine(call))
	}
	if more := len(f.Calls) - mostListed; more > 0 {
		fmt.Fprintf(w, "            and %d more, which --output=json lists.\n", more)
	}
	if f.Why != "" {
		fmt.Fprintf(w, "  Why:      %s\n", oneLine(f.Why))
	}
	if len(f.Patch) > 0 {
		fmt.Fprintf(w, "  Patch:    %s\n", oneLine(string(f.Patch)))
	}
}

func short(seconds float64) string { return cli.Short(time.Duration(seconds * float64(time.Second))) }

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
