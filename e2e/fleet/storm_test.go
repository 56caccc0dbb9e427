package fleet

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// BenchmarkFleetAlertStorm stalls every table in a way that a live remediator, with its shipped settings, would repair.
func BenchmarkFleetAlertStorm(b *testing.B) {
	const repeats = 3
	f := reference
	f.Fault = "offline"
	pinot, dir := startController(b, f), b.TempDir()
	startRemediator := func() service {
		return startProgram(b, dir, "pinot-remediator", pinot, "--auto-remediate", "--no-dry-run")
	}
	remediator := startRemediator()

	var answered atomic.Int64
	var sending sync.WaitGroup
	for i := range f.Tables {
		body := fmt.Sprintf(`{"alerts": [{"labels": {"alertname": "PinotStalledCommit", "table": %q}}]}`, tableName(i))
		sending.Go(func() {
			for range repeats {
				if _, err := stack.Call(b.Context(), http.MethodPost, remediator.URL+"/webhook", body, "Authorization", "Bearer "+stack.Key); err == nil {
					answered.Add(1)
				}
			}
		})
	}
	sending.Wait()
	incidents := func() []stack.Incident {
		return getJSON[struct{ Incidents []stack.Incident }](remediator, fmt.Sprint("/api/v1/incidents?limit=", repeats*f.Tables)).Incidents
	}
	must(b, stack.Await(b.Context(), stack.Patience, func() error {
		if slices.ContainsFunc(incidents(), func(i stack.Incident) bool { return i.Outcome == "observing" || i.Outcome == "repairing" }) {
			return errors.New("some incidents are undecided")
		}
		return nil
	}))
	peak := mib(remediator.usage().PeakMemory)

	// Only what outlives the process counts as recorded.
	remediator.kill()
	remediator = startRemediator()
	recorded, braked := 0, 0
	for _, incident := range incidents() {
		recorded += incident.Notifications
		if incident.Refusal == "storm" {
			braked++
		}
	}
	sent, changes := repeats*f.Tables, pinot.traffic().Changes
	report(fmt.Sprintf("%d alerts at once, each sent %d times", f.Tables, repeats), "all answered and recorded",
		int(answered.Load()) == sent && recorded == sent, "%d answered, %d recorded, in %.0f MiB", answered.Load(), recorded, peak)
	report("The storm brake", "holds", braked == f.Tables && changes == 0, "%d tables refused, %d changes to Pinot", braked, changes)
}
