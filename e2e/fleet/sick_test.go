package fleet

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

const shippedCap = 50

// A sickness is a fault of the fleet, by the name that the simulators know. A scrape has its sign once for each table that it affects.
type sickness struct{ name, words, sign string }

var sicknesses = []sickness{
	{"hung", "a server is hung", `pinot_table_unknown{reason="servers_not_answering"`},
	{"killed", "a server is killed", `pinot_table_status{status="STALLED_COMMIT"`},
	{"stalled", "300 tables are stalled", `pinot_table_status{status="STALLED_COMMIT"`},
}

// BenchmarkFleetSick runs a test of the poller, which has the shipped intervals and cap in virtual time.
// Each reply takes 20 ms, or 30 s if it waits for the hung server. Six tables each get an OFFLINE partition, a dead thread
// or a freeze, once in the first minute and once later. Such a fault shows when it is known to have lasted for dead_seconds.
// The requests leave out the first reads of the histories.
func BenchmarkFleetSick(b *testing.B) {
	dir := b.TempDir()
	input := fmt.Sprintf(`{"Tables": %d, "Partitions": %d, "Cap": %d}`, reference.Tables, reference.Partitions, shippedCap)
	goTest(b, "./exporter/internal/poll", "TestASickFleet", "-fleet="+input, "-fleet-figures="+dir)
	for _, s := range sicknesses {
		f := readFigures[struct {
			Shown, ShownAtOnset map[string][]time.Duration
			RequestsPerPoll     float64
			MostOpen            int
			Recovered           time.Duration
		}](b, filepath.Join(dir, s.name))
		target := 90 * time.Second
		if s.name == "hung" {
			target = time.Minute
		}
		for _, kind := range slices.Sorted(maps.Keys(f.Shown)) {
			later := slices.Sorted(slices.Values(f.Shown[kind]))
			atOnset := slices.Max(f.ShownAtOnset[kind])
			report("One more "+kind+" shows, while "+s.words, fmt.Sprintf("at most %.0f s", target.Seconds()), max(slices.Max(later), atOnset) <= target,
				"median %.0f s, worst %.0f s; in the first minute, worst %.0f s", later[len(later)/2].Seconds(), slices.Max(later).Seconds(), atOnset.Seconds())
		}
		report("Requests per table per poll, while "+s.words, "at most 1.5", f.RequestsPerPoll <= 1.5,
			"%.2f, and at most %d that wait for a server", f.RequestsPerPoll, f.MostOpen)
		if s.name != "stalled" {
			report("All tables read right after a "+s.name+" server is back", "at most 2 min", f.Recovered <= 2*time.Minute, "%.0f s", f.Recovered.Seconds())
		}
	}
}

// goTest is for the figures in virtual time, which need the code in the test's own process.
func goTest(b *testing.B, pkg, test string, flags ...string) {
	command := exec.CommandContext(b.Context(), "go", append([]string{"test", "-count=1", "-timeout=30m", "-run=^" + test + "$", pkg}, flags...)...)
	command.Dir = stack.Root()
	if out, err := command.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
}

func readFigures[T any](b *testing.B, file string) (figures T) {
	text, err := os.ReadFile(file)
	must(b, err)
	must(b, json.Unmarshal(text, &figures))
	return figures
}

// sickPeak lets the fleet have each sickness in turn, while it is polled and scraped.
func sickPeak(pinot controller, exporter service) uint64 {
	for _, s := range sicknesses {
		unwell := getJSON[int](pinot.service, "/sicken?with="+s.name)
		await(pinot.b, "the verdicts while "+s.words, func() bool { return strings.Count(exporter.scrape(), s.sign) == unwell })
		exporter.scrapeInPairs(func(string) error { return nil })
	}
	return exporter.usage().PeakMemory
}

// BenchmarkFleetRemediatorStart has the shipped settings, in real time.
func BenchmarkFleetRemediatorStart(b *testing.B) {
	const span, most = 10 * time.Minute, 4000
	pinot := startController(b, reference)
	startProgram(b, b.TempDir(), "pinot-remediator", pinot, "--kafka.enabled")
	time.Sleep(span)
	requests := pinot.traffic().Requests
	report("The remediator's requests in its first 10 min, with no table opted in", "at most 4,000", requests <= most, "%d", requests)
}
