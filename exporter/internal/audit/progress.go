package audit

import (
	"fmt"
	"io"

	"github.com/pinot-guard/pinot-guard/internal/cli"
)

const clearLine = "\r\x1b[K"

// A progress is one line on a terminal. Elsewhere it is silent, so that cron has nothing to mail.
type progress struct{ terminal io.Writer }

func newProgress(w io.Writer) *progress {
	if !cli.IsTerminal(w) {
		w = io.Discard
	}
	return &progress{w}
}

func (p *progress) show(format string, args ...any) {
	fmt.Fprintf(p.terminal, clearLine+format, args...)
}

func (p *progress) clear() { fmt.Fprint(p.terminal, clearLine) }
