package audit

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// comparedWithin leaves two minutes of an alert's wait, and a scrape, within five.
const comparedWithin = 2 * time.Minute

func (f *followed) copyFindings() string {
	var kinds []account.Kind
	for _, p := range f.account.Partitions {
		for _, finding := range p.Findings {
			if finding.Kind.IsOfCopies() {
				kinds = append(kinds, finding.Kind)
			}
		}
	}
	return fmt.Sprint(kinds)
}

func (f *followed) findsInCopies(within time.Duration, want ...account.Kind) {
	f.Helper()
	f.pollFor(within)
	if f.copyFindings() != fmt.Sprint(want) || len(f.account.Failures) > 0 {
		f.Errorf("want %v, have %+v", want, f.account)
	}
}

// commitOne commits segment 0 or the next between two polls.
func (f *followed) commitOne() {
	f.Produce(0, 1000)
	time.Sleep(10 * time.Second)
}

func TestFollowerComparesEachCommit(t *testing.T) {
	follow(t, "a short copy, until it has been reloaded", pinottest.TableSpec{}, func(f *followed) {
		f.findsInCopies(10 * time.Minute)
		f.commitOne()
		f.BuildShortCopy(0, 0)
		f.findsInCopies(comparedWithin, account.CopiesDiffer)
		for range 30 {
			f.commitOne()
			f.findsInCopies(time.Minute, account.CopiesDiffer)
		}
		f.restart()
		f.findsInCopies(pollInterval, account.CopiesDiffer)
		f.DeleteSegment(0, 0)
		f.findsInCopies(2 * noticedWithin)
	})
	follow(t, "other values in as many rows", pinottest.TableSpec{}, func(f *followed) {
		f.findsInCopies(10 * time.Minute)
		f.commitOne()
		f.SpoilValues(0, 0, true)
		f.findsInCopies(comparedWithin, account.ValuesDiffer)
		f.SpoilValues(0, 0, false)
		f.findsInCopies(comparedWithin)
	})
	follow(t, "commits that the polls have missed", pinottest.TableSpec{}, func(f *followed) {
		f.commitOne()
		f.findsInCopies(10 * time.Minute)
		for range 3 {
			f.commitOne()
		}
		f.SpoilValues(0, 2, true)
		f.findsInCopies(noticedWithin, account.ValuesDiffer)
	})
	follow(t, "an old segment, after a server has started", pinottest.TableSpec{}, func(f *followed) {
		f.produce(5000)
		f.findsInCopies(10 * time.Minute)
		f.SetServer(0, pinottest.Killed)
		f.pollFor(time.Minute)
		f.BuildShortCopy(0, 1)
		f.SetServer(0, pinottest.Up)
		f.findsInCopies(noticedWithin+time.Minute, account.CopiesDiffer)
	})
	follow(t, "a comparison that fails ends no difference", pinottest.TableSpec{}, func(f *followed) {
		f.produce(1000)
		f.BuildShortCopy(0, 0)
		f.findsInCopies(comparedWithin, account.CopiesDiffer)
		f.failing = "/sql"
		f.pollFor(time.Hour)
		if f.copyFindings() != "[copies_differ]" || len(f.account.Failures) == 0 {
			f.Errorf("%+v", f.account)
		}
	})
	follow(t, "a replica that is never asked is a doubt, and ends no difference", pinottest.TableSpec{}, func(f *followed) {
		f.produce(1000)
		f.SpoilValues(0, 0, true)
		f.findsInCopies(comparedWithin, account.ValuesDiffer)
		f.PrefersServer0 = true
		f.commitOne()
		f.findsInCopies(time.Hour, account.ValuesDiffer, account.CopiesNotCompared)
		f.PrefersServer0 = false
		f.findsInCopies(noticedWithin, account.ValuesDiffer)
	})
	follow(t, "what a failing broker has held up is made good", pinottest.TableSpec{}, func(f *followed) {
		f.produce(3000)
		f.BuildShortCopy(0, 0)
		f.SpoilValues(0, 2, true)
		f.failing = "/sql"
		f.pollFor(time.Hour)
		f.failing = ""
		f.findsInCopies(totalAgainAfter+noticedWithin, account.CopiesDiffer, account.ValuesDiffer)
	})
	follow(t, "many segments that differ cost no more than a few", pinottest.TableSpec{}, func(f *followed) {
		f.findsInCopies(10 * time.Minute)
		for sequence := range 40 {
			f.commitOne()
			f.SpoilValues(0, sequence, true)
			f.pollFor(time.Minute)
		}
		answers := 0
		f.edit = func(body string) string {
			answers += strings.Count(body, `"pinot-`)
			return body
		}
		f.findsInCopies(time.Hour, account.ValuesDiffer)
		if answers == 0 || answers > 300 {
			f.Errorf("segments were added up %d times in an hour", answers)
		}
	})
	follow(t, "a segment that a task rewrites right after its commit", pinottest.TableSpec{Task: "PurgeTask"}, func(f *followed) {
		f.findsInCopies(10 * time.Minute)
		f.commitOne()
		f.poll()
		f.RewriteSegment(0, 0, 400)
		for range 20 {
			f.findsInCopies(pollInterval)
		}
	})
}

func TestFollowerWatchesTheCopies(t *testing.T) {
	follow(t, "a lost upload", pinottest.TableSpec{}, func(f *followed) {
		f.findsInCopies(10 * time.Minute)
		f.commitOne()
		f.LoseUpload(0, 0)
		f.findsInCopies(pollInterval, account.NotInDeepStore)
		reads := f.requests["zkmetadata"]
		f.findsInCopies(time.Hour, account.NotInDeepStore)
		if more := f.requests["zkmetadata"] - reads; more > 0 {
			f.Errorf("the history was read %d times for a fault that stood", more)
		}
	})
	follow(t, "a failed download of an old segment", pinottest.TableSpec{}, func(f *followed) {
		f.produce(5000)
		f.findsInCopies(10 * time.Minute)
		f.FailDownload(0, 1, 0)
		f.findsInCopies(noticedWithin, account.ReplicaFailed)
	})
	follow(t, "the same on a release that cannot list those", pinottest.TableSpec{}, func(f *followed) {
		f.Old = true
		f.produce(5000)
		f.findsInCopies(10 * time.Minute)
		f.FailDownload(0, 1, 0)
		f.findsInCopies(3*noticedWithin, account.ReplicaFailed)
	})
	follow(t, "rows of another partition, until the next commit is right", pinottest.TableSpec{Partitioned: true}, func(f *followed) {
		f.findsInCopies(10 * time.Minute)
		f.commitOne()
		f.MixPartitions(0, 0, 2, 0, 1)
		f.findsInCopies(pollInterval, account.Mispartitioned)
		f.commitOne()
		f.findsInCopies(pollInterval)
	})
	follow(t, "an upsert partition on two sets of servers, unless it is being moved", pinottest.TableSpec{Upsert: "FULL"}, func(f *followed) {
		f.produce(2000)
		f.Rebalance(true)
		f.TakeOffServer(0, 0, true)
		f.findsInCopies(20 * time.Minute)
		f.Rebalance(false)
		f.findsInCopies(noticedWithin, account.Scattered)
		f.TakeOffServer(0, 0, false)
		f.findsInCopies(noticedWithin)
	})
	follow(t, "a plain partition may lie anywhere", pinottest.TableSpec{}, func(f *followed) {
		f.produce(2000)
		f.TakeOffServer(0, 0, true)
		f.findsInCopies(20 * time.Minute)
	})
}

func TestFollowerComparesKeys(t *testing.T) {
	follow(t, "soon after a replica of an idle table has read again", pinottest.TableSpec{Upsert: "PARTIAL"}, func(f *followed) {
		f.produce(1200)
		f.findsInCopies(20 * time.Minute)
		f.SetServer(0, pinottest.Killed)
		f.SetServer(0, pinottest.Up)
		f.SpoilValues(0, 1, true)
		f.findsInCopies(comparedWithin, account.ValuesDiffer)
		f.SpoilValues(0, 1, false)
		f.findsInCopies(comparedWithin)
	})
	follow(t, "on a table that never rests", pinottest.TableSpec{Dedup: true, Rate: 100, FlushRows: neverCommits}, func(f *followed) {
		f.findsInCopies(20 * time.Minute)
		f.SpoilValues(0, 0, true)
		f.findsInCopies(11*time.Minute, account.ValuesDiffer)
	})
	follow(t, "an idle table costs nothing", pinottest.TableSpec{Upsert: "FULL"}, func(f *followed) {
		f.produce(1200)
		f.findsInCopies(20 * time.Minute)
		before := f.requests["sql"]
		f.findsInCopies(10 * PollsPerRound * pollInterval)
		if queries := f.requests["sql"] - before; queries > 10 {
			f.Errorf("%d queries in 10 rounds", queries)
		}
	})
}

func TestAuditExaminesTheCopies(t *testing.T) {
	run(t, "the rows of every segment, and with --deep their values", pinottest.TableSpec{}, func(s *site) {
		s.produce(5000)
		s.SpoilValues(0, 1, true)
		s.says(Options{}, s, 0)
		s.says(Options{Deep: true}, s, 1, "values_differ", "orders__0__1__")
		s.BuildShortCopy(0, 2)
		s.says(Options{}, s, 1, "copies_differ", "from 999 to 1000", "pinot-remediator heal orders")
	})
	run(t, "a replica that the broker never asks", pinottest.TableSpec{}, func(s *site) {
		s.produce(1000)
		s.PrefersServer0 = true
		s.says(Options{}, s, 3, "copies_not_compared")
	})
	run(t, "the same, where only keys can be compared", pinottest.TableSpec{Upsert: "PARTIAL"}, func(s *site) {
		s.produce(500)
		s.PrefersServer0 = true
		s.says(Options{}, s, 3, "copies_not_compared")
	})
	run(t, "a replica whose server is down", pinottest.TableSpec{}, func(s *site) {
		s.produce(1000)
		s.SetServer(0, pinottest.Killed)
		s.says(Options{}, s, 3, "copies_not_compared")
	})
	run(t, "a short total that does not come again", pinottest.TableSpec{}, func(s *site) {
		s.produce(5000)
		var once sync.Once
		s.edit = func(body string) string {
			if strings.Contains(body, "[[4000]]") {
				once.Do(func() { body = strings.Replace(body, "[[4000]]", "[[3999]]", 1) })
			}
			return body
		}
		s.says(Options{}, s, 3, "did not show which")
	})
	run(t, "a replica that a busy server has yet to take up", pinottest.TableSpec{}, func(s *site) {
		s.produce(1000)
		s.Produce(0, 2000)
		time.Sleep(10 * time.Second)
		s.LeaveUnloaded(0, 2)
		s.says(deep, s, 0, "WELL")
		time.Sleep(2 * time.Minute)
		s.says(Options{}, s, 1, "replica_missing")
	})
	run(t, "a replica that is not loaded", pinottest.TableSpec{}, func(s *site) {
		s.produce(2000)
		s.LeaveUnloaded(0, 0)
		s.says(Options{}, s, 1, "replica_missing")
		s.Rebalance(true)
		s.says(Options{}, s, 0)
	})
}
