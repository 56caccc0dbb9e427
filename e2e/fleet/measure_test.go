package fleet

import (
	"errors"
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
	// It leaves the two cores some room, since the histories are read one at a time and would wait behind the polls.
	intervalPerPartition = 300 * time.Microsecond

	measuredRounds, measuredScrapes = 13, 3 // on the reference fleet; smaller ones get more
	// The commits bunch up when the real clock overtakes the tables, so a steady state is measured for as long as a segment lasts.
	roundsOfASegment = pollsPerSegment / measuredRounds * measuredRounds

	// The shipped pace would take most of an hour for the histories of the reference fleet.
	historiesAtOnce, noAccount = "--account.segments-per-second=100000000", "--account.segments-per-second=0"
	rereadHistoryEvery         = 6 * time.Hour
)

func (f fleet) interval() time.Duration {
	if f.Shipped {
		return pollInterval
	}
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

func countAccounts(scrape string) int {
	return strings.Count(scrape, "\npinot_table_account_timestamp_seconds{")
}

// A cost is that of one round, in which every table is polled once.
type cost struct{ cpu, bytes, requests, commits float64 }

// A meter has the totals of a process and its controller at one moment.
type meter struct {
	traffic
	cpu     time.Duration
	commits int
}

func read(s service, pinot controller) meter {
	return meter{pinot.traffic(), s.usage().CPU, pinot.commits()}
}

func (m meter) perRoundSince(before meter, f fleet) cost {
	return m.since(before).times(float64(f.Tables) / float64(m.Polls-before.Polls))
}

func (m meter) since(before meter) cost {
	return cost{(m.cpu - before.cpu).Seconds(), float64(m.Bytes - before.Bytes), float64(m.Requests - before.Requests), float64(m.commits - before.commits)}
}

func (c cost) times(factor float64) cost {
	return cost{c.cpu * factor, c.bytes * factor, c.requests * factor, c.commits * factor}
}

func (c cost) plus(other cost) cost {
	return cost{c.cpu + other.cpu, c.bytes + other.bytes, c.requests + other.requests, c.commits + other.commits}
}

// A profile is what the exporter costs on one fleet.
type profile struct {
	// A full round is an exporter's first, which reads everything that a poll ever reads of a healthy table.
	full, routine cost
	// histories is what reading that of every table costs, beyond the rounds that pass meanwhile.
	histories      cost
	series         int
	scrapeCPU      float64
	scrapeRequests int // to Pinot, during all the scrapes
	scrape         string
	peakMemory     uint64
	// whileWell is all that the simulator has served before the sicknesses.
	whileWell traffic
	// sickMemory is the peak by the end of the sicknesses. Only a shared profile has it.
	sickMemory uint64
}

// round counts a full round and the histories as often as the shipped intervals bring them about. No run is long enough for that.
// That is 39 routine rounds to one full round. The mean errs on the high side: the routine rounds meet some of the rare reads too,
// and the full round has a row count and a schema that a later one does not.
func (p profile) round() cost {
	share := pollInterval.Seconds() / observe.RereadEvery.Seconds()
	polls := p.full.times(share).plus(p.routine.times(1 - share))
	return polls.plus(p.histories.times(pollInterval.Seconds() / rereadHistoryEvery.Seconds()))
}

// profiles lets the benchmarks of one run share their measurements.
var profiles = map[string]profile{}

func profileOf(b *testing.B, f fleet, flags ...string) profile {
	key := fmt.Sprint(f, flags)
	if _, known := profiles[key]; !known {
		profiles[key] = measure(b, f, sickPeak, flags...)
	}
	return profiles[key]
}

// measure ends with sicken, unless that is nil.
func measure(b *testing.B, f fleet, sicken func(controller, service) uint64, flags ...string) (p profile) {
	pinot := startController(b, f)
	defer pinot.kill()
	p.measureOneRound(pinot, flags)
	exporter := p.measureSteadyState(pinot, flags)
	defer exporter.kill()
	if sicken != nil {
		p.sickMemory = sicken(pinot, exporter)
	}
	return p
}

// measureOneRound uses an exporter that polls once and then rests, so that what follows is the scrapes' alone.
func (p *profile) measureOneRound(pinot controller, flags []string) {
	exporter := startExporter(pinot, 24*time.Hour, append(flags, noAccount)...)
	defer exporter.kill()
	await(pinot.b, "the first round", func() bool { return pinot.traffic().Queries >= pinot.Tables })
	rested := read(exporter, pinot)
	p.full = rested.perRoundSince(meter{commits: rested.commits}, pinot.fleet)
	p.scrape = exporter.scrape()
	p.scrapeCPU = exporter.scrapeCPU(pinot.repeats(measuredScrapes))
	p.scrapeRequests = pinot.traffic().Requests - rested.Requests
}

func (p *profile) measureSteadyState(pinot controller, flags []string) service {
	started := meter{traffic: pinot.traffic(), commits: pinot.commits()}
	exporter := startExporter(pinot, pinot.interval(), append(flags, historiesAtOnce)...)
	await(pinot.b, "every history", func() bool { return pinot.traffic().Histories >= pinot.Tables })
	for countAccounts(exporter.scrape()) < pinot.Tables*99/100 { // some were read twice
		pinot.awaitRounds(measuredRounds)
	}
	pinot.awaitRounds(measuredRounds) // by then each table's row counts and account have their steady rate
	before := read(exporter, pinot)
	pinot.awaitRounds(max(roundsOfASegment, pinot.repeats(measuredRounds)))
	p.routine = read(exporter, pinot).perRoundSince(before, pinot.fleet)
	roundsMeanwhile := float64(before.Polls-started.Polls) / float64(pinot.Tables)
	p.histories = before.since(started).plus(p.routine.times(-roundsMeanwhile))
	p.series = countSeries(exporter.scrape())

	exporter.scrapeInPairs(pinot.checkHealthy)
	p.peakMemory = exporter.usage().PeakMemory
	p.whileWell = pinot.traffic()
	return exporter
}

// scrapeInPairs brings the peak of memory about: a pair of Prometheus servers scrape while the polls go on.
func (s service) scrapeInPairs(check func(scrape string) error) {
	var pair errgroup.Group
	for range 2 {
		pair.Go(func() error {
			for range measuredScrapes {
				text, err := s.tryScrape()
				if err != nil {
					return err
				}
				if err := check(text); err != nil {
					return err
				}
			}
			return nil
		})
	}
	must(s.b, pair.Wait())
}

func (f fleet) checkHealthy(scrape string) error {
	if healthy := countHealthy(scrape); healthy != f.Tables {
		return fmt.Errorf("%d of %d tables are HEALTHY", healthy, f.Tables)
	}
	// A table that commits twice between two polls has no account for a moment.
	if accounts := countAccounts(scrape); accounts < f.Tables*99/100 {
		return fmt.Errorf("%d of %d tables have an account", accounts, f.Tables)
	}
	if strings.Contains(scrape, "pinot_partition_missing_offsets") || strings.Contains(scrape, "pinot_partition_diverged_rows") {
		return errors.New("the account of a healthy fleet has found a loss")
	}
	return nil
}
