//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/internal/commandtest"
)

// TestPrintedStepsOfAGap takes them in their order, on a table that is neither set up nor opted in.
func TestPrintedStepsOfAGap(t *testing.T) {
	g := startGuard(t, stack.GuardSpec{Tables: "steps_.*", Live: true, Kafka: true})
	table := newTable(t, stack.TableSpec{Name: "steps_hole", Partitions: 1})
	for sequence := 1; sequence <= 3; sequence++ {
		produced(t, table, 100)
		must(t, table.Post(t.Context(), "forceCommit"))
		awaitSequence(t, table, sequence)
	}
	must(t, table.DeleteSegment(t.Context(), got(table.IdealState(t.Context()))(t).Segments(0)[1]))
	if !cluster.AtLeast(1, 5) {
		freshness(t, g, "gaps "+table.Name, "can have no backfill stream (release_too_old)", "!freshness setup", "!freshness backfill")
		return
	}
	steps := freshness(t, g, "gaps "+table.Name, "first set the table up", "Then set freshness: true", "Then start the copy")
	t.Log(steps)
	commands := commandtest.In(steps, table.Name)
	follow := func(command, want string) {
		freshness(t, g, strings.TrimPrefix(command, "pinot-remediator freshness ")+" --yes", want, "exit 0")
	}

	follow(commands[0], "is set up")
	config := filepath.Join(g.Command(t.Context(), "pinot-remediator").Dir, "guard.yml")
	optIn := fmt.Sprintf("remediation: {tables: [{match: %s, freshness: true}]}\n", table.Name)
	must(t, os.WriteFile(config, append(got(os.ReadFile(config))(t), optIn...), 0o600))
	eventually(t, func() error {
		return same("the config is still asked for", strings.Contains(freshness(t, g, "gaps "+table.Name), "freshness: true"), false)
	})
	follow(commands[1], "is now open")
	awaitGaps(t, g, table, "closed")
	must(t, table.AwaitExactlyOnce(t.Context()))
}
