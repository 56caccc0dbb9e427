package fleet

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pinot-guard/pinot-guard/internal/observe"
)

const (
	// The shipped intervals. The benchmarks shorten both by the same factor.
	pollInterval, queryInterval = 15 * time.Second, time.Minute
	// A fleet's interval is this much for each partition, which keeps the exporter equally busy on all fleets.
	intervalPerPartition = 75 * time.Microsecond

	measuredRounds, measuredScrapes = 8, 3 // on the reference fleet; smaller ones get more
)

func (f fleet) interval() time.Duration {
	return time.Duration(f.Tables*f.Partitions) * intervalPerPartition
}

// repeats scales a number of repetitions, so that the kernel's steps of 10 ms matter as little on a small fleet.
func (f fleet) repeats(n int) int {
	return max(n, n*reference.Tables*reference.Partitions/(f.Tables*f.Partitions)/2)
}

// startExporter raises the request cap by more than it shortens the interval, so that the cap is in use but stretches nothing.
func startExporter(pinot controller, interval time.Duration, flags ...string) service {
	return startProgram(pinot.b, pinot.b.TempDir(), "pinot-exporter", pinot, append(flags, "--pinot.max-requests-per-second=5000",
		"--poll.interval="+interval.String(), "--query.interval="+(interval*(queryInterval/pollInterval)).String())...)
}

func (s service) tryScrape() (string, error) {
	resp, err := s.get("/metrics")
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	var text strings.Builder
	_, err = io.Copy(&text, resp.Body)
	return text.String(), err
}

func (s service) scrape() string {
	text, err := s.tryScrape()
	must(s.b, err)
	return text
}

// scrapeCPU returns the CPU seconds of one scrape, averaged over n.
func (s service) scrapeCPU(n int) float64 {
	before := s.usage().CPU
	for range n {
		s.scrape()
	}
	return (s.usage().CPU - before).Seconds() / float64(n)
}

func countSeries(scrape string) int { return strings.Count(scrape, "\npinot_") }

func countHealthy(scrape string) int {
	return strings.Count(scrape, `pinot_table_status{status="HEALTHY"`)
}

// A cost is that of one round, in which every table is polled once.
type cost struct{ cpu, bytes, requests float64 }

// A meter has the totals of a process and its controller at one moment.
type meter struct {
	traffic
	cpu time.Duration
}

func read(s service, pinot controller) meter { return meter{pinot.traffic(), s.usage().CPU} }

func (m meter) perRoundSince(before meter, f fleet) cost {
	rounds := float64(m.Polls-before.Polls) / float64(f.Tables)
	return cost{(m.cpu - before.cpu).Seconds() / rounds, float64(m.Bytes-before.Bytes) / rounds, float64(m.Requests-before.Requests) / rounds}
}

// A profile is what the exporter costs on one fleet.
type profile struct {
	// A full round is an exporter's first, which reads everything that is ever read of a healthy table.
	full, routine  cost
	scrapeCPU      float64
	scrapeRequests int // to Pinot, during all the scrapes
	scrape         string
	peakMemory     uint64
}

// round counts a full round as often as the shipped intervals bring one about. No run is long enough to meet one by itself.
func (p profile) round() cost {
	share := pollInterval.Seconds() / observe.RereadEvery.Seconds()
	mix := func(full, routine float64) float64 { return share*full + (1-share)*routine }
	return cost{mix(p.full.cpu, p.routine.cpu), mix(p.full.bytes, p.routine.bytes), mix(p.full.requests, p.routine.requests)}
}

// profiles lets the benchmarks of one run share their measurements.
var profiles = map[string]profile{}

func profileOf(b *testing.B, f fleet, flags ...string) profile {
	key := fmt.Sprint(f, flags)
	if _, known := profiles[key]; !known {
		profiles[key] = measure(b, f, flags...)
	}
	return profiles[key]
}

func measure(b *testing.B, f fleet, flags ...string) (p profile) {
	pinot := startController(b, f)
	defer pinot.kill()
	p.measureOneRound(pinot, flags)
	p.measureSteadyState(pinot, flags)
	return p
}

// measureOneRound uses an exporter that polls once and then rests, so that what follows is the scrapes' alone.
func (p *profile) measureOneRound(pinot controller, flags []string) {
	exporter := startExporter(pinot, 24*time.Hour, flags...)
	defer exporter.kill()
	await(pinot.b, "the first round", func() bool { return pinot.traffic().Queries >= pinot.Tables })
	rested := read(exporter, pinot)
	p.full = rested.perRoundSince(meter{}, pinot.fleet)
	p.scrape = exporter.scrape()
	p.scrapeCPU = exporter.scrapeCPU(pinot.repeats(measuredScrapes))
	p.scrapeRequests = pinot.traffic().Requests - rested.Requests
}

func (p *profile) measureSteadyState(pinot controller, flags []string) {
	// Row counts have their steady rate once the second ones have begun.
	steadyAt := pinot.traffic().Queries + pinot.Tables*5/4
	exporter := startExporter(pinot, pinot.interval(), flags...)
	defer exporter.kill()
	await(pinot.b, "the steady state", func() bool { return pinot.traffic().Queries >= steadyAt })
	before := read(exporter, pinot)
	pinot.awaitRounds(pinot.repeats(measuredRounds))
	p.routine = read(exporter, pinot).perRoundSince(before, pinot.fleet)

	// The peak comes when a pair of Prometheus servers scrape while the polls go on.
	var pair errgroup.Group
	for range 2 {
		pair.Go(func() error {
			for range measuredScrapes {
				text, err := exporter.tryScrape()
				if err != nil {
					return err
				}
				if healthy := countHealthy(text); healthy != pinot.Tables {
					return fmt.Errorf("%d of %d tables are HEALTHY", healthy, pinot.Tables)
				}
			}
			return nil
		})
	}
	must(pinot.b, pair.Wait())
	p.peakMemory = exporter.usage().PeakMemory
}
