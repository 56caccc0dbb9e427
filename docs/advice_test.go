package docs_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/internal/commandtest"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

const (
	table = "orders"
	key   = "the-key"
)

// A site is a simulated Pinot whose table has a stall and a gap, and a remediator in dry run that knows of both.
type site struct {
	clitest.Service
	controller string
	config     string
}

func newSite(t *testing.T) site {
	cluster := pinottest.New()
	orders := cluster.AddTable(pinottest.TableSpec{Name: table})
	orders.Freeze(1)
	orders.Produce(1, 500)
	orders.Jump(1)
	orders.TakeOffline(0)
	controller := httptest.NewServer(takingOnlyJSON(cluster))
	t.Cleanup(controller.Close)

	dir := t.TempDir()
	s := site{controller: controller.URL, config: "--config.file=" + filepath.Join(dir, "guard.yml")}
	err := errors.Join(
		os.WriteFile(filepath.Join(dir, "key"), []byte(key), 0o600),
		os.WriteFile(filepath.Join(dir, "guard.yml"), []byte("webhook: {key_file: key}"), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	s.Service = clitest.Program(remediator).Serve(t, s.config, "--pinot.controller-url="+s.controller, "--storage.path="+dir,
		"--observe.window=100ms", "--pinot.max-requests-per-second=0")
	s.Call(t, http.MethodPost, "/webhook", `{"alerts": [{"labels": {"alertname": "PinotStalledCommit", "table": "orders"}}]}`, "Authorization", "Bearer "+key)
	clitest.Await(t, func() string { return s.page(t, "/incidents/1") }, "POST /periodictask/run")
	return s
}

func remediator(ctx context.Context, args []string, streams cli.IO) error {
	cmd := exec.CommandContext(ctx, filepath.Join(bin, "pinot-remediator"), args...)
	cmd.Stderr = streams.Err
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = time.Minute
	if err := cmd.Run(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// takingOnlyJSON refuses a body of another type, as Pinot does.
func takingOnlyJSON(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength > 0 && r.Header.Get("Content-Type") != "application/json" {
			w.WriteHeader(http.StatusUnsupportedMediaType)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s site) page(t *testing.T, path string) string {
	_, body := s.Call(t, http.MethodGet, path, "", "Authorization", "Bearer "+key)
	return html.UnescapeString(body)
}

// run gives a command to a shell, and answers yes. It adds only where the service and its key are, and a short window.
func (s site) run(command string) (output string, code int) {
	exporterFlags := "--pinot.max-requests-per-second=0"
	if strings.HasPrefix(command, "pinot-exporter check") {
		exporterFlags += " --window=100ms"
	}
	if strings.Contains(command, "--kafka.enabled") { // the simulator's brokers are not on the network, so this stops after parsing
		exporterFlags += " --config.check " + s.config
	}
	switch program, _, _ := strings.Cut(command, " "); program {
	case "pinot-exporter":
		command += " " + exporterFlags
	case "pinot-remediator":
		command += " " + s.config + " --remediator.url=" + s.URL
	case "curl":
		command += " --silent --show-error --fail"
	}
	var out bytes.Buffer
	cmd := exec.Command("sh", "-c", command)
	cmd.Env = []string{"PATH=" + bin + ":" + os.Getenv("PATH")}
	cmd.Stdin = strings.NewReader("y\n")
	cmd.Stdout = &out
	cmd.Stderr = &out
	if err := cmd.Run(); cmd.ProcessState == nil {
		_, _ = io.WriteString(&out, err.Error())
	}
	return out.String(), cmd.ProcessState.ExitCode()
}

var (
	placeholder = regexp.MustCompile(`\b(TABLE|SEGMENT|SERVER|PARTITION|CONTROLLER|CLUSTER|OFFSET|N)(\b|_)|%[a-z]|\{\{|\{\w+\}|\$\w`)
	address     = regexp.MustCompile(`://|localhost|:\d`)
	// refusedByService matches the errors with which the service answers a command that it has understood.
	refusedByService = regexp.MustCompile(`^pinot-remediator: (refused \(\w+\)|a hold of .* was not found)`)
	// A program that fails begins a line with its name.
	failed = regexp.MustCompile(`(?m)^(pinot-\w+|curl|sh): .*`)
)

// problemWith says why a command does not work as it is printed, or is empty.
func (s site) problemWith(command string) string {
	if left := placeholder.FindString(command); left != "" {
		return "it has the placeholder " + left
	}
	if len(commandtest.Lacking(command, table)) > 0 {
		return "it names no table"
	}
	if address.MatchString(strings.ReplaceAll(command, s.controller, "")) {
		return "it has an address of its own"
	}
	output, code := s.run(command)
	failure := failed.FindString(output)
	if (failure != "" && !refusedByService.MatchString(failure)) || code < 0 || code > 3 {
		return fmt.Sprintf("exit %d: %s", code, output)
	}
	return ""
}

func TestAdviceRunsAsPrinted(t *testing.T) {
	s := newSite(t)
	output := func(command string) []string {
		text, _ := s.run(command)
		return []string{text}
	}
	printed := map[string][]string{
		"freshness gaps":     output("pinot-remediator freshness gaps orders"), // its search puts the gap on the page
		"freshness backfill": output("pinot-remediator freshness backfill orders 1"),
		"check":              output("pinot-exporter check orders --pinot.controller-url=" + s.controller),
		"audit":              output("pinot-exporter audit orders --pinot.controller-url=" + s.controller),
		"the page":           {s.page(t, "/"), s.page(t, "/?table=orders"), s.page(t, "/incidents/1"), s.page(t, "/gaps")},
		"the source":         stringsInSource(t),
		"the builder":        builtInSource(t, s.controller),
		"the alerts":         annotations(t, s.controller),
		"the dashboards":     panelDescriptions(t),
		"the runbooks":       runbooks(t, s.controller),
	}
	sources := map[string]string{}
	for source, texts := range printed {
		var commands []string
		for _, text := range texts {
			commands = append(commands, commandtest.In(text, table)...)
		}
		if len(commands) == 0 {
			t.Errorf("%s has no command: %.2000q", source, texts)
		}
		for _, command := range commands {
			sources[command] = source
		}
	}

	try := func(command string) {
		if problem := s.problemWith(command); problem != "" {
			t.Errorf("%s, in %s: %s", command, sources[command], problem)
		}
	}
	var calls []string
	var running errgroup.Group
	running.SetLimit(8)
	for _, command := range slices.Sorted(maps.Keys(sources)) {
		if strings.HasPrefix(command, "curl") {
			calls = append(calls, command)
			continue
		}
		running.Go(func() error {
			try(command)
			return nil
		})
	}
	_ = running.Wait()
	for _, call := range calls { // only these change the table
		try(call)
	}
	t.Logf("%d commands", len(sources))

	for _, broken := range []string{
		"pinot-remediator heal",
		"pinot-remediator freshness gaps",
		"pinot-remediator freshness backfill orders",
		"pinot-remediator heal orders --partition=N",
		"pinot-remediator heal orders --remedy=reboot",
		"pinot-exporter check orders",
		"curl -X POST " + s.controller + "/tables/orders/resume",
		"curl -X POST '" + s.controller + "/periodictask/run?tableName=orders' -d '{}'",
	} {
		if s.problemWith(broken) == "" {
			t.Errorf("%s passes for a command that works", broken)
		}
	}
}

// A command without its program, or a call without curl, would not be gathered.
func TestNoCommandIsAbridged(t *testing.T) {
	const controller = "http://controller.test"
	abridged := regexp.MustCompile("`(heal|freshness|ack|hold|release|check|audit) [^`]+`|\\b[Rr]un `?(heal|freshness|ack|audit|check)\\b")
	bareCall := regexp.MustCompile(`\b(GET|POST|PUT|DELETE) /\S*`)
	prose := slices.Concat(runbooks(t, controller), annotations(t, controller), panelDescriptions(t))
	for _, text := range prose {
		for _, call := range bareCall.FindAllString(text, -1) {
			t.Errorf("%s is no command", call)
		}
	}
	for _, text := range slices.Concat(prose, stringsInSource(t)) {
		for _, command := range abridged.FindAllString(text, -1) {
			t.Errorf("%s lacks its program", command)
		}
	}
}
