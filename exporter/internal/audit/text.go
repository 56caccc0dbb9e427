package audit

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/cli"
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
	fmt.Fprintf(&text, "%s: %s\n\n", r.Table, r.verdict())
	r.writeCounts(&text)
	for _, p := range r.Partitions {
		for _, f := range p.Findings[:min(len(p.Findings), mostFindings)] {
			f.write(&text, p.Partition)
		}
		if more := len(p.Findings) - mostFindings; more > 0 {
			fmt.Fprintf(&text, "\nPartition %d has %d more findings, which --output=json lists.\n", p.Partition, more)
		}
	}
	for _, failure := range r.Errors {
		fmt.Fprintf(&text, "\nThe audit %s\n", failure)
	}
	_, err := io.WriteString(w, cli.Printable(text.String()))
	return err
}

func (r report) verdict() string {
	switch worst := r.worst(); {
	case worst == account.Lack:
		return "queries lack some records."
	case worst == account.Flaw:
		return "some records may not be there exactly once."
	case worst == account.Doubt:
		return "the audit cannot tell whether every record is there."
	case r.Offsets.NotKnown > 0:
		return "no loss was found, but some offsets cannot be compared with rows."
	}
	return "every offset is accounted for, and no record is lost."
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

func (f finding) write(w io.Writer, partition int) {
	fmt.Fprintf(w, "\nPartition %d, %s: %s.\n", partition, f.Kind, f.Summary)
	fmt.Fprintf(w, "  Offsets:  %s\n", f.Words())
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
	if f.NextStep != "" {
		fmt.Fprintf(w, "  Next:     %s\n", f.NextStep)
	}
}

func (f finding) segments() string {
	switch {
	case f.Kind == account.Hole || f.Kind == account.Gap:
		return "before " + f.Segment
	case f.Places > 1:
		return fmt.Sprintf("%s, and %d more", f.Segment, f.Places-1)
	}
	return f.Segment
}
