package audit

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
)

// mostFindings is how many findings of one partition are written. The JSON has all.
const mostFindings = 20

type class struct {
	name  string
	count func(account.Classes) int64
}

var classes = []class{
	{"in Pinot", func(c account.Classes) int64 { return c.InPinot }},
	{"not a record", func(c account.Classes) int64 { return c.NotARecord }},
	{"dropped by config", func(c account.Classes) int64 { return c.DroppedByConfig }},
	{"dropped otherwise", func(c account.Classes) int64 { return c.DroppedOtherwise }},
	{"not yet read", func(c account.Classes) int64 { return c.NotYetRead }},
	{"missing, recoverable", func(c account.Classes) int64 { return c.MissingRecoverable }},
	{"missing, expired", func(c account.Classes) int64 { return c.MissingExpired }},
	{"missing, unchecked", func(c account.Classes) int64 { return c.MissingUnchecked }},
	{"repeated", func(c account.Classes) int64 { return c.Repeated }},
	{"not known", func(c account.Classes) int64 { return c.NotKnown }},
}

func (r report) writeText(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s: %s.\n\n", r.Table, r.Result.Words(), r.Headline)
	r.writeCounts(&text)
	for _, p := range r.Partitions {
		for _, f := range p.Findings[:min(len(p.Findings), mostFindings)] {
			f.write(&text, fmt.Sprint("Partition ", p.Partition))
		}
		if more := len(p.Findings) - mostFindings; more > 0 {
			fmt.Fprintf(&text, "\nPartition %d has %d more findings, which --output=json lists.\n", p.Partition, more)
		}
	}
	for _, f := range r.Findings {
		f.write(&text, "The table")
	}
	for _, failure := range r.Errors {
		fmt.Fprintf(&text, "\nThe audit %s\n", failure)
	}
	_, err := io.WriteString(w, cli.Printable(text.String()))
	return err
}

// writeCounts leaves out the classes that are empty in the whole table.
func (r report) writeCounts(w io.Writer) {
	shown := slices.DeleteFunc(slices.Clone(classes), func(c class) bool { return c.count(r.Offsets) == 0 })
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprint(columns, "PARTITION\tOFFSETS")
	for _, c := range shown {
		fmt.Fprint(columns, "\t", strings.ToUpper(c.name))
	}
	for _, p := range r.Partitions {
		fmt.Fprintf(columns, "\n%d\t%s", p.Partition, p.Words())
		for _, c := range shown {
			fmt.Fprintf(columns, "\t%d", c.count(p.Offsets))
		}
	}
	fmt.Fprintln(columns)
	_ = columns.Flush() // a Builder takes everything
}

func (f Finding) write(w io.Writer, subject string) {
	fmt.Fprintf(w, "\n%s, %s: %s.\n", subject, f.Kind, f.Summary)
	if f.Range != (offsets.Range{}) {
		fmt.Fprintf(w, "  Offsets:  %s\n", f.Words())
	}
	var counts []string
	for _, c := range classes {
		if n := c.count(f.Classes); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, c.name))
		}
	}
	if len(counts) > 0 {
		fmt.Fprintf(w, "  Of these: %s\n", strings.Join(counts, "; "))
	}
	if len(f.Rows) > 0 {
		fmt.Fprintf(w, "  Rows:     from %d to %d\n", slices.Min(f.Rows), slices.Max(f.Rows))
	}
	if f.Segment != "" {
		fmt.Fprintf(w, "  Segment:  %s\n", f.segments())
	}
	if f.Evidence != "" {
		fmt.Fprintf(w, "  Evidence: %s\n", f.Evidence)
	}
	if f.NextStep != "" {
		fmt.Fprintf(w, "  Next:     %s\n", f.NextStep)
	}
	f.WriteAccept(w)
}

// WriteAccept says how a finding is accepted, or that it has been.
func (f Finding) WriteAccept(w io.Writer) {
	switch {
	case f.Accepted:
		fmt.Fprintln(w, "  You have accepted this.")
	case f.Accept != "":
		fmt.Fprintf(w, "  Accept:   To live with it, add to accepted_losses in the config file: %s\n", f.Accept)
	}
}

func (f Finding) segments() string {
	switch {
	case f.Kind == account.Hole || f.Kind == account.Gap || slices.Contains(earlyDeletions, f.Kind):
		return "before " + f.Segment
	case f.Places > 1:
		return fmt.Sprintf("%s, and %d more", f.Segment, f.Places-1)
	}
	return f.Segment
}
