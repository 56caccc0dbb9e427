package check

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
)

// showProgress keeps one line on a terminal, until stop. Elsewhere it is silent, so that cron has nothing to mail.
func showProgress(w io.Writer, doing string, tables int) (oneDone, stop func()) {
	if !cli.IsTerminal(w) {
		return func() {}, func() {}
	}
	const clearLine = "\r\x1b[K"
	var done atomic.Int64
	stopped := make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		defer fmt.Fprint(w, clearLine)
		for started := time.Now(); ; {
			fmt.Fprintf(w, "%s%s %s: %d done after %s", clearLine, doing, plural(tables, "table"), done.Load(), cli.Short(time.Since(started).Truncate(time.Second)))
			select {
			case <-stopped:
				return
			case <-time.After(time.Second):
			}
		}
	})
	return func() { done.Add(1) }, func() {
		close(stopped)
		showing.Wait()
	}
}
