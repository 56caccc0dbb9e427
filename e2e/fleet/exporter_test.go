package fleet

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func BenchmarkFleetPolling(b *testing.B) {
	ours := profileOf(b, reference).round()

	pinot := startController(b, reference)
	baseline := startRole(b, "baseline", pinot.URL)
	before := read(baseline, pinot)
	baseline.scrape()
	plain := read(baseline, pinot).perRoundSince(before, reference)

	report("Polling CPU per round", "at most 0.2 of the baseline", ours.cpu <= plain.cpu/5,
		"%.3f (%.2f s against %.2f s)", ours.cpu/plain.cpu, ours.cpu, plain.cpu)
	report("Bytes read per round", "at most 0.2 of the baseline", ours.bytes <= plain.bytes/5,
		"%.3f (%.1f MiB against %.1f MiB)", ours.bytes/plain.bytes, mib(uint64(ours.bytes)), mib(uint64(plain.bytes)))
}

// BenchmarkFleetCost fails if the exporter asks too much of Pinot. A commit is that of one partition.
func BenchmarkFleetCost(b *testing.B) {
	const mostPerPoll, mostPerCommit = 1.5, 3
	p := profileOf(b, reference)
	if usual := float64(reference.Tables*reference.Partitions) / pollsPerSegment; p.routine.commits < usual/2 {
		b.Fatalf("a round had %.0f commits, and should have %.0f", p.routine.commits, usual)
	}
	poll := p.round().times(1 / float64(reference.Tables))
	rest := poll.requests - mostPerCommit*poll.commits
	gate(b, "Requests per healthy table per poll, less three a commit", "at most 1.5", rest <= mostPerPoll,
		"%.3f (%.3f in all, with %.2f commits a poll)", rest, poll.requests, poll.commits)
	gateHistoryQueries(b, "Queries that read a table's history", p.whileWell)
}

// BenchmarkFleetCostOfKinds has the tables that get other queries than plain ones. Some of those go by the clock, so it has the shipped interval.
func BenchmarkFleetCostOfKinds(b *testing.B) {
	f := reference
	f.Tables = pollsPerSegment // so that one commits in each round
	f.Shipped = true
	f.Mixed = true
	pinot := startController(b, f)
	exporter := startExporter(pinot, f.interval(), historiesAtOnce)
	pinot.awaitRounds(measuredRounds + len(kinds))
	if accounts := countAccounts(exporter.scrape()); accounts < f.Tables || pinot.commits() == 0 {
		b.Fatalf("%d of %d tables have an account, after %d commits", accounts, f.Tables, pinot.commits())
	}
	gateHistoryQueries(b, "Queries that read a table's history, with upsert, dedup and filters", pinot.traffic())
}

func gateHistoryQueries(b *testing.B, what string, served traffic) {
	gate(b, what, "none", served.HistoryQueries == 0, "%d of %d", served.HistoryQueries, served.Queries)
	if served.HistoryQueries > 0 {
		b.Logf("The first was: %.1000s", served.FirstHistoryQuery)
	}
}

// BenchmarkFleetHistory has the shipped pace. A read is paid for after it, so the first one is not counted.
func BenchmarkFleetHistory(b *testing.B) {
	const tables = 11
	pinot := startController(b, reference)
	startExporter(pinot, reference.interval())
	await(b, "the first history", func() bool { return pinot.traffic().Histories >= 1 })
	started := time.Now()
	await(b, "histories", func() bool { return pinot.traffic().Histories >= tables })
	pace := float64((tables-1)*reference.Partitions*reference.History) / time.Since(started).Seconds()
	report("Segments of history read in a second, after a start", "at most 1,500", pace <= 1500, "%.0f", pace)
}

func BenchmarkFleetMemory(b *testing.B) {
	gateMemory(b, "Peak memory", 512, profileOf(b, reference))
}

func BenchmarkFleetLeanMemory(b *testing.B) {
	gateMemory(b, "Peak memory without per-replica series", 300, profileOf(b, reference, "--no-metrics.per-replica"))
}

func gateMemory(b *testing.B, what string, limit float64, p profile) {
	target := fmt.Sprintf("at most %.0f MiB", limit)
	gate(b, what, target, mib(p.peakMemory) <= limit, "%.0f MiB (%d series)", mib(p.peakMemory), p.series)
	gate(b, what+", after a hung server, a killed one and 300 stalled tables", target, mib(p.sickMemory) <= limit, "%.0f MiB", mib(p.sickMemory))
}

func BenchmarkFleetScrape(b *testing.B) {
	ours, saved := profileOf(b, reference), filepath.Join(b.TempDir(), "scrape.txt")
	must(b, os.WriteFile(saved, []byte(ours.scrape), 0o600))
	bare := startRole(b, "bare", saved)
	// It leaves out the few counters of requests.
	if have, want := countSeries(bare.scrape()), countSeries(ours.scrape); have < want-want/1000 {
		b.Fatalf("the bare collector has %d series of %d", have, want)
	}
	plain := bare.scrapeCPU(measuredScrapes)
	report("CPU of a scrape", "at most 1.5 of a bare collector", ours.scrapeCPU <= 1.5*plain,
		"%.2f (%.2f s against %.2f s)", ours.scrapeCPU/plain, ours.scrapeCPU, plain)
	report("Requests to Pinot during scrapes", "none", ours.scrapeRequests == 0, "%d", ours.scrapeRequests)
}

// BenchmarkFleetGrowth compares fleets that were measured one right after the other, several times over:
// the CPU time of the same work changes by half with what else the machine is doing.
func BenchmarkFleetGrowth(b *testing.B) {
	const trials = 3
	small := reference
	small.Tables /= 10
	wide := small
	wide.Partitions *= 10
	var tables, partitions growth
	for range trials {
		many, from, broad := measure(b, reference, nil), measure(b, small, nil), measure(b, wide, nil)
		tables.add(from, many)
		partitions.add(from, broad)
	}
	tables.report(fmt.Sprintf("From %d to %d tables", small.Tables, reference.Tables))
	partitions.report(fmt.Sprintf("From %d to %d partitions", small.Partitions, wide.Partitions))
}

// A growth has a factor for each trial.
type growth struct{ polling, scraping, memory []float64 }

func (g *growth) add(from, to profile) {
	g.polling = append(g.polling, to.round().cpu/from.round().cpu)
	g.scraping = append(g.scraping, to.scrapeCPU/from.scrapeCPU)
	g.memory = append(g.memory, mib(to.peakMemory)/mib(from.peakMemory))
}

func (g *growth) report(what string) {
	factor := func(of string, trials []float64) {
		report(what+": "+of, "at most 12 times", median(trials) <= 12, "%.1f times (%.1f to %.1f)", median(trials), slices.Min(trials), slices.Max(trials))
	}
	factor("polling CPU", g.polling)
	factor("scrape CPU", g.scraping)
	factor("memory", g.memory)
}

func median(of []float64) float64 { return slices.Sorted(slices.Values(of))[len(of)/2] }

func BenchmarkFleetGiantTable(b *testing.B) {
	want := []string{"3 consumer_frozen", "500 no_successor", "1000 all_replicas_offline"}
	f := fleet{Tables: 1, Partitions: 1024, History: 98, Fault: "three"}
	pinot := startController(b, f)
	exporter := startExporter(pinot, f.interval())
	var scrape string
	for range measuredRounds {
		pinot.awaitRounds(1)
		scrape = exporter.scrape()
	}
	var causes []string
	for _, found := range regexp.MustCompile(`pinot_partition_cause_seconds\{cause="(\w+)",kind="\w+",partition="(\d+)"`).FindAllStringSubmatch(scrape, -1) {
		causes = append(causes, found[2]+" "+found[1])
	}
	right := slices.Equal(causes, want) && strings.Contains(scrape, `pinot_table_status{status="STALLED_COMMIT"`)
	verdict, peak := "its three faults named", mib(exporter.usage().PeakMemory)
	if !right {
		verdict = fmt.Sprintf("wrong verdict %.200s", fmt.Sprint(causes))
	}
	report(fmt.Sprintf("One table: %d partitions, %d segments", f.Partitions, f.Partitions*f.History), "right verdict, at most 100 MiB",
		right && peak <= 100, "%s, %.0f MiB", verdict, peak)
}

// BenchmarkFleetSoak is long, so it comes after those that compare with a shared profile.
// Every table is replaced twice. It compares the medians of rounds 100 to 300 and of the last 200.
// These fast polls leave the account's reads little room, so it says little about the account's memory.
func BenchmarkFleetSoak(b *testing.B) {
	const rounds, roundsPerScrape, turnovers = 1000, 20, 2
	f := reference
	f.ReplaceEvery = rounds / turnovers
	pinot := startController(b, f)
	exporter := startExporter(pinot, f.interval()/12, historiesAtOnce)
	var samples []float64
	for round := roundsPerScrape; round <= rounds; round += roundsPerScrape {
		await(b, "polls", func() bool { return pinot.traffic().Polls >= round*f.Tables })
		// A table that has just come or gone is not HEALTHY.
		if healthy := countHealthy(exporter.scrape()); healthy < f.Tables*9/10 {
			b.Fatalf("in round %d, %d of %d tables are HEALTHY", round, healthy, f.Tables)
		}
		samples = append(samples, mib(exporter.usage().Memory))
	}
	tenth := len(samples) / 10
	early, late, peak := median(samples[tenth:3*tenth]), median(samples[8*tenth:]), mib(exporter.usage().PeakMemory)
	report(fmt.Sprintf("Memory over %d rounds, on %d tables", rounds, f.Tables), "flat: at most 10% more, and 512 MiB", late <= 1.1*early && peak <= 512,
		"%+.0f%% (%.0f to %.0f MiB, peak %.0f; %d tables replaced)", 100*(late/early-1), early, late, peak, pinot.traffic().Replaced)
}
