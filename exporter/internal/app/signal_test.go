package app

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// TestMain lets the test binary be the exporter, for the tests that need a process.
func TestMain(m *testing.M) {
	if slices.Contains(os.Args, "spin") {
		cli.Main(Name, spin)
	}
	if os.Getenv(clitest.AsProgram) != "" {
		cli.Main(Name, Run)
	}
	goleak.VerifyTestMain(m) // every test stops its exporter, which must leave no goroutine behind
}

func spin(_ context.Context, _ []string, streams cli.IO) error {
	_, _ = io.WriteString(streams.Out, "spinning")
	for { //nolint:revive,staticcheck // it is meant to
	}
}

func TestEveryCommandEndsOnTheFirstSignal(t *testing.T) {
	t.Parallel()
	const cutShort = 128 + int(syscall.SIGTERM)
	cluster := pinottest.New()
	cluster.AddTable(spec{Name: "orders"})
	cluster.AddTable(spec{Name: "wide", Partitions: 500})
	pinot := controller(t, cluster)
	config := func(format, address string) string {
		return "--config.file=" + write(t, filepath.Join(t.TempDir(), "guard.yml"), fmt.Sprintf(format, address))
	}
	hangs := map[string]clitest.Hang{}
	for command, interrupted := range map[string]int{"serve --web.listen-address=127.0.0.1:0": 0, "check orders": 3, "audit orders": 3} {
		add := func(what string, reached <-chan struct{}, codes []int, flags ...string) {
			args := slices.Concat(strings.Fields(command), flags, []string{"--pinot.timeout=1h", quickly, "--pinot.table-include=orders"})
			hangs[command+", "+what] = clitest.Hang{Args: args, Reached: reached, Codes: codes}
		}
		address, reached := clitest.SilentServer(t)
		add("Pinot", reached, []int{interrupted}, "--pinot.controller-url="+address)
		address, reached = clitest.SilentServer(t)
		add("Kafka", reached, []int{interrupted, cutShort}, pinot, config("kafka: {enabled: true, clusters: [{match: '.*', brokers: [%q]}]}", address))
		address, reached = clitest.SilentServer(t)
		add("the issuer", reached, []int{interrupted, cutShort}, pinot, config("controller: {oauth2: {client_id: guard, token_url: 'http://%s'}}", address))
		path, reached := clitest.SilentFile(t)
		add("the config file", reached, []int{cutShort}, pinot, "--config.file="+path)
	}
	stdout, reached := clitest.UnreadPipe(t)
	hangs["a full stdout"] = clitest.Hang{Args: []string{"check", "wide", "--window=10ms", "--output=json", "--account.segments-per-second=0", uncapped, pinot},
		Stdout: stdout, Reached: reached, Codes: []int{cutShort}}
	stdout, reached = clitest.UnreadPipe(t)
	hangs["a loop"] = clitest.Hang{Args: []string{"spin"}, Stdout: stdout, Reached: reached, Codes: []int{cutShort}}
	clitest.EndOnFirstSignal(t, syscall.SIGTERM, hangs)
}
