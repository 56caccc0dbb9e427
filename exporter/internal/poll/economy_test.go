package poll

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/exporter/internal/audit"
	"github.com/pinot-guard/pinot-guard/internal/threshold"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

var steady = pinottest.TableSpec{Partitions: 4, Rate: 100, FlushRows: 1 << 40}

// until returns how long it takes until a table's verdict is as wanted, and fails after ten minutes.
func (s *site) until(i int, wanted func(health.Table) bool) time.Duration {
	s.Helper()
	began := time.Now()
	for !wanted(s.report(i).Verdict) {
		if time.Since(began) > 10*time.Minute {
			s.Fatalf("%+v", s.report(i).Verdict.Finding)
		}
		time.Sleep(time.Second)
	}
	return time.Since(began)
}

func has(cause health.Cause) func(health.Table) bool {
	return func(t health.Table) bool {
		return slices.ContainsFunc(t.Partitions, func(p health.Partition) bool { return p.Cause == cause })
	}
}

func is(status health.Status) func(health.Table) bool {
	return func(t health.Table) bool { return t.Status == status }
}

func TestAFreshFaultIsLookedAtAgainWithinSeconds(t *testing.T) {
	withSite(t, 2, steady, 50, func(s *site) {
		time.Sleep(time.Minute)
		s.tables[0].KillConsumers(0, 0)
		s.tables[1].Freeze(0, 0)
		s.until(0, func(t health.Table) bool { return t.Fresh })
		if took := s.until(0, func(t health.Table) bool { return t.For >= threshold.Dead }); took > threshold.Dead+time.Second {
			s.Errorf("a dead thread was borne out after %s", took)
		}
		s.until(1, func(t health.Table) bool { return t.Proved >= threshold.Proved })
		if proved := s.report(1).Verdict.Proved; proved > threshold.Proved+6*time.Second {
			s.Errorf("a freeze was first seen to be proved at %s", proved)
		}
		if polls := len(only(s.during(5*time.Minute), "", polling)); polls > 42 {
			s.Errorf("%d polls of two faults that are no longer fresh", polls)
		}
	})
}

func TestRowCountsGiveWayToManyFreshFaults(t *testing.T) {
	const tables = 100
	for _, c := range []struct {
		faults   int
		givesWay bool
	}{{manyFreshFaults - 1, false}, {3 * manyFreshFaults, true}} {
		withSite(t, tables, steady, 200, func(s *site) {
			time.Sleep(3 * time.Minute)
			for _, table := range s.tables[:c.faults] {
				table.Freeze(0, 0)
			}
			// The faults are seen over a whole interval. By the time of the last, the first are no longer fresh.
			s.until(0, func(health.Table) bool { return s.freshFaults.Load() >= int64(min(c.faults, manyFreshFaults)) })
			counts := len(only(s.during(10*time.Second), "", "sql"))
			if gaveWay := counts == 0; gaveWay != c.givesWay {
				s.Errorf("%d row counts beside %d fresh faults", counts, c.faults)
			}
			time.Sleep(2 * time.Minute)
			if counts := len(only(s.during(time.Minute), "", "sql")); counts < tables*9/10 {
				s.Errorf("%d row counts in a minute, once %d faults are no longer fresh", counts, c.faults)
			}
		})
	}
}

func TestNoRowCountIsPutOffTwice(t *testing.T) {
	withSite(t, 1, steady, 50, func(s *site) {
		s.freshFaults.Add(manyFreshFaults)
		time.Sleep(interval)
		if !s.report(0).Queried {
			s.Error("the first row count was put off")
		}
		time.Sleep(2 * time.Minute)
		if counts := len(only(s.during(10*time.Minute), "", "sql")); counts != 5 {
			s.Errorf("%d row counts in ten minutes", counts)
		}
	})
}

func TestACommitBringsNoQuickLook(t *testing.T) {
	spec := busy
	spec.CommitTime = time.Minute
	withSite(t, 1, spec, 50, func(s *site) {
		time.Sleep(time.Minute)
		if polls := len(only(s.during(10*time.Minute), "", polling)); polls > 41 {
			s.Errorf("%d polls", polls)
		}
	})
}

func TestALostServerIsEstablishedOnce(t *testing.T) {
	withSite(t, 100, steady, 50, func(s *site) {
		time.Sleep(2 * time.Minute)
		s.pinot.SetServer(1, pinottest.Killed)
		calls := s.during(3 * time.Minute)
		if perPoll := float64(len(calls)) / (100 * 12); perPoll > 1.6 {
			s.Errorf("%.2f requests a poll", perPoll)
		}
		for _, r := range s.Snapshot().Tables {
			if r.Verdict.Cause != health.ServerDown {
				s.Fatalf("%s: %+v", r.Name, r.Verdict.Finding)
			}
		}
		s.pinot.SetServer(1, pinottest.Starting)
		if views := len(only(s.during(2*time.Minute), "", "externalview")); views > 0 {
			s.Errorf("%d external views while the server starts", views)
		}
		s.allHealthy(0)
		s.until(0, has(health.ConsumerNotStarted)) // it does not come up within the grace
	})
}

func TestKeptDetailsHideNoChange(t *testing.T) {
	withSite(t, 40, steady, 50, func(s *site) {
		time.Sleep(time.Minute)
		for _, table := range s.tables {
			table.TakeOffline(0)
		}
		time.Sleep(2 * time.Minute)
		if views := len(only(s.during(10*interval), "", "externalview")); views > 10*10 {
			s.Errorf("%d external views in ten rounds", views)
		}
		for i, change := range []struct {
			make   func(*pinottest.Table)
			wanted func(health.Table) bool
		}{
			{func(t *pinottest.Table) { t.KillConsumers(1, 0) }, has(health.ConsumerDead)},
			{func(t *pinottest.Table) { t.FailStart(1, 0) }, has(health.ReplicaError)},
			{func(t *pinottest.Table) { t.TakeOffline(1, 0) }, has(health.SomeReplicasOffline)},
			{func(t *pinottest.Table) { t.Freeze(1, 0) }, has(health.ConsumerFrozen)},
			{func(t *pinottest.Table) { t.Seal(1) }, has(health.NoSuccessor)},
			{func(t *pinottest.Table) { t.Pause("ADMINISTRATIVE", "") }, is(health.Paused)},
			{func(t *pinottest.Table) { t.Resume() }, is(health.Healthy)},
		} {
			changed := time.Now()
			change.make(s.tables[i])
			s.until(i, change.wanted)
			// A freeze takes two looks, and the second may begin at the very end of two intervals.
			r := s.report(i)
			if after := r.Began.Sub(changed); after > 2*interval || r.Took > 2*time.Second {
				s.Errorf("change %d showed in a look that began after %s, and took %s", i, after, r.Took)
			}
		}
		if r := s.report(20); len(r.NextSteps) != 1 {
			s.Errorf("the advice is %+v", r.NextSteps)
		}
	})
}

func TestAHungServerIsOnlyProbed(t *testing.T) {
	withSite(t, 60, steady, 50, func(s *site) {
		f := &sickFleet{site: s}
		s.suffer(f.respond)
		time.Sleep(2 * time.Minute)
		f.setServer(pinottest.Hung)
		time.Sleep(2 * time.Minute)
		calls := s.during(5 * time.Minute)
		if asks, queries := len(only(calls, "", polling)), len(only(calls, "", "sql")); asks > 20 || asks < 10 || queries > 40 {
			s.Errorf("%d requests for consumers, and %d queries", asks, queries)
		}
		for _, r := range s.Snapshot().Tables {
			if r.Verdict.Reason != health.ServersNotAnswering || !slices.Equal(r.Hung, []string{pinottest.Server(1)}) {
				s.Fatalf("%s: %+v, and %v hangs", r.Name, r.Verdict.Finding, r.Hung)
			}
		}
		s.tables[0].FailStart(2, 0)
		if took := s.until(0, has(health.ReplicaError)); took > time.Minute {
			s.Errorf("an ERROR on the other server showed after %s", took)
		}
	})
}

func TestAHighCapDoesNotFloodAControllerThatWaitsForAServer(t *testing.T) {
	withSite(t, 400, pinottest.TableSpec{Partitions: 1, Rate: 1}, 5000, func(s *site) {
		f := &sickFleet{site: s}
		s.suffer(f.respond)
		time.Sleep(30 * time.Second)
		f.setServer(pinottest.Hung)
		time.Sleep(25 * time.Second)
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.mostOpen > 200 {
			s.Errorf("%d requests waited at once", f.mostOpen)
		}
	})
}

func TestAStartWhileAServerHangs(t *testing.T) {
	withSite(t, 200, steady, 50, func(s *site) {
		f := &sickFleet{site: s}
		f.setServer(pinottest.Hung)
		s.suffer(f.respond)
		time.Sleep(2 * time.Minute)
		for _, r := range s.Snapshot().Tables {
			if !r.Polled || len(r.Hung) != 1 {
				s.Fatalf("%s: %+v", r.Name, r.Verdict.Finding)
			}
		}
	})
}

func TestTablesWhoseStreamHangsDelayNoOthers(t *testing.T) {
	withSite(t, 60, steady, 50, func(s *site) {
		time.Sleep(2 * time.Minute)
		s.suffer(func(c call, _ *http.Request) (*http.Response, error) {
			if c.route != polling || c.table >= name(30) {
				return nil, nil
			}
			time.Sleep(serverTimeout)
			return answer(http.StatusOK, strings.NewReader(`{"serversFailingToRespond":2,"_segmentToConsumingInfoMap":{}}`))
		})
		time.Sleep(6 * time.Minute)
		for range 10 {
			time.Sleep(interval)
			s.allHealthy(30)
		}
		s.suffer(nil)
		time.Sleep(90 * time.Second)
		s.allHealthy(0)
	})
}

func TestAnOldVerdictIsNotHealthy(t *testing.T) {
	set := func(o *Options, _ audit.Sources) { o.StaleAfter = time.Minute }
	withOptions(t, 2, steady, 50, set, func(s *site) {
		s.tables[1].TakeOffline(0)
		time.Sleep(time.Minute)
		s.suffer(func(_ call, r *http.Request) (*http.Response, error) { return delay(r, 44*time.Second) })
		s.tables[0].Seal(0) // so that its next look takes several requests
		if took := s.until(0, func(t health.Table) bool { return t.Reason == health.Stale }); took > time.Minute {
			s.Errorf("it was HEALTHY for %s", took)
		}
		if r := s.report(0); r.Verdict.Status != health.Unknown || len(r.Verdict.Partitions) > 0 {
			s.Errorf("%+v", r.Verdict)
		}
		if r := s.report(1); r.Verdict.Cause != health.AllReplicasOffline {
			s.Errorf("the stall is now %+v", r.Verdict.Finding)
		}
	})
}

func TestAPartitionThatStopsBeforeAnyPollSawItShowsSoon(t *testing.T) {
	const tables = 8
	withSite(t, tables, busy, 50, func(s *site) {
		for i, table := range s.tables {
			time.Sleep(100 * time.Second)
			table.AddPartition()
			if err := pinottest.NewClient(s.pinot).Apply(s.Context(), pinot.RunValidation(name(i), false)); err != nil {
				s.Fatal(err)
			}
			table.TakeOffline(2)
			if took := s.until(i, has(health.AllReplicasOffline)); took > 2*time.Minute+interval {
				s.Errorf("table %d showed it after %s", i, took)
			}
		}
	})
}
