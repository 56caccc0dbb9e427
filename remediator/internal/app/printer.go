package app

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/pinot-guard/pinot-guard/internal/cli"
)

// A printer writes a command's output, and keeps others' text from steering the terminal.
type printer struct{ to io.Writer }

func (out printer) printf(format string, args ...any) {
	fmt.Fprint(out.to, cli.Printable(fmt.Sprintf(format, args...)))
}

func (out printer) printLines(lines []string) {
	for _, line := range lines {
		out.printf("%s\n", line)
	}
}

func (out printer) printRows(rows [][]string) error {
	columns := tabwriter.NewWriter(out.to, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(cli.Printable(cell), "-")
		}
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	return columns.Flush()
}

func (out printer) printField(name string, lines ...string) {
	for _, line := range lines {
		out.printf("%-9s%s\n", name, line)
		name = ""
	}
}
