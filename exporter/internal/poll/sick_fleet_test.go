package poll

import (
	"encoding/json"
	"flag"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/exporter/internal/audit"
	"github.com/pinot-guard/pinot-guard/internal/threshold"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

var (
	sickInput  = flag.String("fleet", `{"Tables": 100, "Partitions": 4, "Cap": 5}`, "the fleet that TestASickFleet plays")
	sickOutput = flag.String("fleet-figures", "", "the folder to which it writes its figures, for e2e/fleet")
)

// The controller's wait for a server, the broker's, and the time that any reply takes.
const serverTimeout, queryTimeout, replyTime = 30 * time.Second, 10 * time.Second, 20 * time.Millisecond

// A sickFleet is a poller with the shipped intervals. The default one has as many tables for each request a second as the reference fleet.
type sickFleet struct {
	Tables, Partitions int
	Cap                float64

	*site
	mu             sync.Mutex
	serverHangs    bool
	open, mostOpen int // requests that wait for the server
}

type sickFigures struct {
	// Shown has, by kind, the times until one more fault showed, and ShownAtOnset those of the faults that came with the sickness.
	Shown, ShownAtOnset map[string][]time.Duration
	RequestsPerPoll     float64
	MostOpen            int
	// Recovered is the time from a server's return until every table was HEALTHY.
	Recovered time.Duration
}

var sicknesses = map[string]func(*sickFleet){
	"killed": func(f *sickFleet) { f.setServer(pinottest.Killed) },
	"hung":   func(f *sickFleet) { f.setServer(pinottest.Hung) },
	"stalled": func(f *sickFleet) {
		for _, table := range f.tables[:f.Tables*3/10] {
			table.TakeOffline(0)
		}
	},
}

// This is in virtual time. make bench plays it on the reference fleet, with the accounts, and for longer.
func TestASickFleet(t *testing.T) {
	for sickness, begin := range sicknesses {
		t.Run(sickness, func(t *testing.T) {
			t.Parallel()
			f := &sickFleet{}
			if err := json.Unmarshal([]byte(*sickInput), f); err != nil {
				t.Fatal(err)
			}
			set := func(*Options, audit.Sources) {}
			if isBenchmark() {
				set = withAccount
			}
			var have sickFigures
			spec := pinottest.TableSpec{Partitions: f.Partitions, History: 1, Rate: 100, FlushRows: 1 << 40}
			withOptions(t, f.Tables, spec, f.Cap, set, func(s *site) {
				f.site = s
				have = f.play(begin)
			})
			if isBenchmark() {
				text, _ := json.Marshal(have)
				if err := os.WriteFile(filepath.Join(*sickOutput, sickness), text, 0o600); err != nil {
					t.Fatal(err)
				}
			} else if slices.Max(slices.Concat(slices.Collect(maps.Values(have.Shown))...)) > 90*time.Second || have.Recovered > 2*time.Minute || have.MostOpen > 40 {
				t.Errorf("%+v", have)
			}
		})
	}
}

func isBenchmark() bool { return *sickOutput != "" }

func withAccount(o *Options, sources audit.Sources) {
	pace := audit.NewPace(1e8)
	o.Follow = func(table string) *audit.Follower {
		return audit.NewFollower(table, func() audit.Sources { return sources }, pace)
	}
}

func (f *sickFleet) play(begin func(*sickFleet)) (figures sickFigures) {
	f.suffer(f.respond)
	time.Sleep(4 * time.Minute)
	f.allHealthy(0)
	begin(f)
	figures.ShownAtOnset = f.timeNewFaults(f.Tables * 4 / 10)
	time.Sleep(2 * time.Minute)
	figures.Shown = f.timeNewFaults(f.Tables * 7 / 10)

	if isBenchmark() {
		time.Sleep(2 * time.Minute)
		figures.RequestsPerPoll = f.requestsPerPoll()
	}

	f.setServer(pinottest.Up)
	back := time.Now()
	isUnwell := func(r Report) bool {
		return r.Verdict.Status != health.Healthy && r.Verdict.Cause != health.AllReplicasOffline
	}
	for slices.ContainsFunc(f.Snapshot().Tables, isUnwell) && time.Since(back) < time.Hour {
		time.Sleep(time.Second)
	}
	figures.Recovered = time.Since(back)
	f.mu.Lock()
	defer f.mu.Unlock()
	figures.MostOpen = f.mostOpen
	return figures
}

func (f *sickFleet) setServer(state pinottest.ServerState) {
	f.pinot.SetServer(1, state)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.serverHangs = state == pinottest.Hung
}

func (f *sickFleet) respond(c call, r *http.Request) (*http.Response, error) {
	wait := map[string]time.Duration{polling: serverTimeout, "sql": queryTimeout}[c.route]
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.serverHangs || wait == 0 {
		wait = replyTime
	} else {
		f.open++
		f.mostOpen = max(f.mostOpen, f.open)
		defer func() { f.open-- }()
	}
	f.mu.Unlock()
	defer f.mu.Lock()
	return delay(r, wait)
}

// requestsPerPoll leaves out the first reads of the histories, which go on for most of an hour.
func (f *sickFleet) requestsPerPoll() float64 {
	const requestsPerHistory, step, span = 3, 4 * time.Second, 10 * time.Minute
	var requests, polls int
	before := f.Snapshot().Tables
	for range span / step {
		calls := f.during(step)
		requests += len(calls) - requestsPerHistory*len(only(calls, "", "zkmetadata"))
		after := f.Snapshot().Tables
		for i := range after {
			if after[i].Look != before[i].Look {
				polls++
			}
		}
		before = after
	}
	return float64(requests) / float64(polls)
}

// A newFault is one that comes beside the sickness, on the server that is well.
type newFault struct {
	strike func(*pinottest.Table)
	shows  func(health.Partition) bool
}

const faultyPartition, showsAfter = 3, threshold.Dead

var newFaults = map[string]newFault{
	"OFFLINE partition": {
		func(t *pinottest.Table) { t.TakeOffline(faultyPartition) },
		func(p health.Partition) bool { return p.Cause == health.AllReplicasOffline && p.For >= showsAfter },
	},
	"dead thread": {
		func(t *pinottest.Table) { t.KillConsumers(faultyPartition, 0) },
		func(p health.Partition) bool { return p.Cause == health.ConsumerDead && p.For >= showsAfter },
	},
	// With no peer that reads on, a freeze is a stall only after minutes. It shows as a standstill before records.
	"freeze": {
		func(t *pinottest.Table) { t.Freeze(faultyPartition, 0) },
		func(p health.Partition) bool { return p.Staleness.AtLeast >= showsAfter && p.Staleness.Grows },
	},
}

// timeNewFaults strikes several tables with each kind, in turn within a minute.
func (f *sickFleet) timeNewFaults(first int) map[string][]time.Duration {
	const apart, giveUp = time.Minute, 30 * time.Minute
	each := max(3, f.Tables/150)
	took := map[string][]time.Duration{}
	var timing sync.WaitGroup
	for kind, name := range slices.Sorted(maps.Keys(newFaults)) {
		times := make([]time.Duration, each)
		took[name] = times
		for i := range each {
			timing.Go(func() {
				time.Sleep(apart * time.Duration(i) / time.Duration(each))
				table := first + kind*each + i
				newFaults[name].strike(f.tables[table])
				began := time.Now()
				for !f.shows(table, newFaults[name]) && time.Since(began) < giveUp {
					time.Sleep(time.Second)
				}
				times[i] = time.Since(began)
				f.tables[table].Mend(faultyPartition)
			})
		}
	}
	timing.Wait()
	return took
}

func (f *sickFleet) shows(i int, fault newFault) bool {
	f.Poller.mu.Lock()
	defer f.Poller.mu.Unlock()
	partitions := f.Poller.tables[name(i)].report().Verdict.Partitions
	return len(partitions) > faultyPartition && fault.shows(partitions[faultyPartition])
}
