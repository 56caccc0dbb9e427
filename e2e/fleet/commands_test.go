package fleet

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/past"
	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/internal/command"
)

// longestCommand ends one that watches every table, such as heal --all.
const longestCommand = time.Minute

// A timing is that of a command on a terminal.
type timing struct {
	firstOutput, whole time.Duration
	output             bytes.Buffer
}

// onTerminal runs a program of ours under script(1), since progress shows only on a terminal. A question is answered with no.
func onTerminal(b *testing.B, program string, args ...string) *timing {
	bin, err := stack.Binaries()
	must(b, err)
	line := fmt.Sprintf("timeout --foreground %.0f %s </dev/null", longestCommand.Seconds(), command.Join(append([]string{filepath.Join(bin, program)}, args...)...))
	cmd := exec.CommandContext(b.Context(), "script", "--quiet", "--command", line, os.DevNull)
	cmd.Env = append(os.Environ(), "PINOT_GUARD_WEBHOOK_KEY="+stack.Key)
	out, err := cmd.StdoutPipe()
	must(b, err)
	t := &timing{}
	started := time.Now()
	must(b, cmd.Start())
	_, err = io.CopyN(&t.output, out, 1)
	must(b, err)
	t.firstOutput = time.Since(started)
	_, err = io.Copy(&t.output, out)
	must(b, err)
	must(b, cmd.Wait())
	t.whole = time.Since(started)
	return t
}

func (t *timing) String() string {
	if t.whole >= longestCommand {
		return fmt.Sprintf("over %.0f s, with output after %.2f s", longestCommand.Seconds(), t.firstOutput.Seconds())
	}
	return fmt.Sprintf("%.2f s, with output after %.2f s", t.whole.Seconds(), t.firstOutput.Seconds())
}

func (t *timing) wants(b *testing.B, text string) *timing {
	if !strings.Contains(t.output.String(), text) {
		b.Fatalf("want %q in\n%.2000s", text, &t.output)
	}
	return t
}

// BenchmarkFleetCheck has the shipped cap, and no Kafka access. The cap leaves time to count the records of only some of many tables.
func BenchmarkFleetCheck(b *testing.B) {
	for _, c := range []struct {
		tables int
		flag   string
		target time.Duration
	}{{1, "--no-consuming-only", 5 * time.Second}, {200, "--no-consuming-only", 30 * time.Second}, {200, "--consuming-only", 30 * time.Second}} {
		f := reference
		f.Tables = c.tables
		pinot := startController(b, f)
		t := onTerminal(b, "pinot-exporter", "check", c.flag, "--pinot.controller-url="+pinot.URL).wants(b, "32/32")
		report(fmt.Sprintf("check %s, of %d healthy tables", c.flag, c.tables), fmt.Sprintf("at most %s, with progress", c.target), t.whole <= c.target && t.firstOutput < time.Second,
			"%.1f s, with progress after %.1f s and %d requests", t.whole.Seconds(), t.firstOutput.Seconds(), pinot.traffic().Requests)
		pinot.kill()
	}
}

// BenchmarkFleetCanRestart has no Kafka access, so each table that holds rows ends in "cannot tell", after every other check.
// The shipped cap is 50.
func BenchmarkFleetCanRestart(b *testing.B) {
	for _, c := range []struct{ tables, requestCap int }{{10, 50}, {50, 50}, {reference.Tables, 50}, {reference.Tables, 5000}} {
		f := reference
		f.Tables = c.tables
		for _, flag := range []string{"--no-caught-up", "--caught-up"} {
			pinot := startController(b, f)
			t := onTerminal(b, "pinot-remediator", "can-restart", "pinot-0", flag, "--pinot.controller-url="+pinot.URL, "--web.listen-address=127.0.0.1:1",
				fmt.Sprint("--pinot.max-requests-per-second=", c.requestCap))
			what := fmt.Sprintf("can-restart %s, with %d tables and a cap of %d", flag, c.tables, c.requestCap)
			report(what, "at most 60 s", t.whole < longestCommand, "%s, and %d requests", t, pinot.traffic().Requests)
			pinot.kill()
		}
	}
}

// BenchmarkFleetCommands times every other command that needs no Kafka, and every page, beside a long history.
func BenchmarkFleetCommands(b *testing.B) {
	const incidents = 5000
	table := tableName(1)
	commands := []struct{ line, want string }{
		{"status", "Open incidents"}, {"history", "events_"}, {"history --output=json", `"table"`}, {"history events_007", "events_007"},
		{"explain " + table, "all_replicas_offline"}, {"heal " + table, "HEALTHY"}, {"heal --all", "Watching"},
		{"hold " + table + " --owner=me", table}, {"release " + table, table}, {"ack " + table, table},
		{"freshness gaps " + table, "gaps"}, {"recover " + table, "dropped"},
	}
	pages := []string{"/", "/?table=" + table, "/history", "/history?q=frozen", "/incidents/7", "/gaps", "/docs/runbooks.md", "/metrics"}
	for _, tables := range []int{10, reference.Tables} {
		f := reference
		f.Tables = tables
		pinot, dir := startController(b, f), b.TempDir()
		must(b, past.Write(dir, incidents))
		remediator := startProgram(b, dir, "pinot-remediator", pinot)
		show := func(what string, t *timing) {
			report(fmt.Sprintf("%s, with %d tables", what, tables), "under 1 s, or progress within 1 s", t.firstOutput < time.Second, "%s", t)
		}
		for _, c := range commands {
			show(c.line, onTerminal(b, "pinot-remediator", append(strings.Fields(c.line), "--remediator.url="+remediator.URL)...).wants(b, c.want))
		}
		show("audit", onTerminal(b, "pinot-exporter", "audit", table, "--pinot.controller-url="+pinot.URL).wants(b, "PARTITION"))
		for _, path := range pages {
			started := time.Now()
			resp, err := remediator.get(path)
			must(b, err)
			_, err = io.Copy(io.Discard, resp.Body)
			must(b, err)
			must(b, resp.Body.Close())
			show("The page "+path, &timing{firstOutput: time.Since(started), whole: time.Since(started)})
		}
		remediator.kill()
		pinot.kill()
	}
}
