package fleet

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// BenchmarkFleetAlertStorm stalls every table in a way that a live remediator, with its shipped brakes, would repair.
// Each table is watched once. At the shipped cap and window that takes longer than the brake lasts, so the looks are made quicker.
func BenchmarkFleetAlertStorm(b *testing.B) {
	const repeats = 3
	f := reference
	f.Fault = "offline"
	pinot, dir := startController(b, f), b.TempDir()
	startRemediator := func() service {
		return startProgram(b, dir, "pinot-remediator", pinot, "--auto-remediate", "--no-dry-run", "--pinot.max-requests-per-second=5000", "--observe.window=2s")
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

// BenchmarkFleetAfterStorm has 300 tables healed after a storm, in virtual time.
// It has the shipped settings and cap, and no gap search, Kafka access or journal on disk. Each reply takes 20 ms, and a cure works at once.
// The cap sets the pace, as a reset and its proof take about 84 requests.
func BenchmarkFleetAfterStorm(b *testing.B) {
	const (
		stalled     = 300
		longest     = 10 * time.Minute
		mostNotices = 10
	)
	for _, fault := range []struct{ name, words string }{{"offline", "an OFFLINE partition"}, {"dead", "a dead thread"}} {
		f := playStorm(b, stalled, fault.name)
		report(fmt.Sprintf("%d tables with %s, healed once the storm brake lifts", stalled, fault.words), "all in 10 min",
			f.Healed == stalled && f.AfterLift <= longest, "%d in %s of virtual time, %d at once, on looks at most %s old",
			f.Healed, f.AfterLift.Round(time.Second), f.Widest, f.OldestLook.Round(time.Second))
		report("Slack notices for that storm", "at most 10, and none dropped",
			f.Notices <= mostNotices && f.Dropped == 0, "%d sent, %d dropped", f.Notices, f.Dropped)
	}
}

type stormFigures struct {
	Healed, Notices, Dropped, Widest int
	AfterLift, OldestLook            time.Duration
}

func playStorm(b *testing.B, stalled int, fault string) stormFigures {
	file := filepath.Join(b.TempDir(), "figures.json")
	storm := fmt.Sprintf(`{"Tables": %d, "Stalled": %d, "Partitions": %d, "Fault": %q}`, reference.Tables, stalled, reference.Partitions, fault)
	goTest(b, "./remediator/internal/engine", "TestAStormIsHealedAndTold", "-storm="+storm, "-storm-figures="+file)
	return readFigures[stormFigures](b, file)
}
