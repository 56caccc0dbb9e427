package audit

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

const (
	pollInterval = 15 * time.Second
	// noticedWithin leaves a scrape, an evaluation and the alert's wait within five minutes.
	noticedWithin = (PollsPerRound + 1) * pollInterval
	neverCommits  = 1 << 40
)

// A followed is a site with an exporter's polls.
type followed struct {
	*site
	sources  Sources
	watch    *observe.Watch
	follower *Follower
	account  Account
}

func follow(t *testing.T, name string, spec pinottest.TableSpec, story func(*followed)) {
	run(t, name, spec, func(s *site) {
		f := &followed{site: s, sources: Sources{Pinot: pinottest.NewClient(s), Kafka: s, Limits: health.DefaultLimits()}}
		f.restart()
		story(f)
	})
}

func (f *followed) restart() {
	f.watch = (&observe.Cluster{Sources: f.sources.forLooks}).Watch("orders")
	f.follower = NewFollower("orders", func() Sources { return f.sources }, NewPace(1500))
	f.account = Account{}
}

func (f *followed) poll() {
	time.Sleep(pollInterval)
	if latest, isNew := f.follower.Step(f.Context(), f.watch.Look(f.Context())); isNew {
		f.account = latest
	}
}

func (f *followed) pollFor(d time.Duration) {
	for range d / pollInterval {
		f.poll()
	}
}

func (f *followed) partition() PartitionAccount {
	f.Helper()
	if len(f.account.Partitions) == 0 {
		f.Fatalf("there is no account: %+v", f.account)
	}
	return f.account.Partitions[0]
}

func (f *followed) misses(want ...account.Missing) {
	f.Helper()
	f.pollFor(noticedWithin)
	if have := f.partition().Missing; !slices.Equal(have, want) {
		f.Errorf("want %+v, have %+v", want, f.account)
	}
}

// staysQuiet checks every account of some time, and calls each before every poll.
func (f *followed) staysQuiet(d time.Duration, each ...func()) {
	f.Helper()
	for range d / pollInterval {
		for _, do := range each {
			do()
		}
		f.poll()
		for _, p := range f.account.Partitions {
			if len(p.Missing) > 0 || len(p.Diverged) > 0 || p.Dropped > 0 {
				f.Fatalf("a false alarm: %+v", p)
			}
		}
	}
	f.partition()
}

func missing(kind account.Kind, from, to, recoverable int64) account.Missing {
	return account.Missing{Kind: kind, Range: offsets.Range{From: from, To: to}, Recoverable: recoverable, Expired: to - from - recoverable}
}

func unchecked(kind account.Kind, from, to, count int64) account.Missing {
	return account.Missing{Kind: kind, Range: offsets.Range{From: from, To: to}, Unchecked: count}
}

// A round runs beside the polls. If it is slow, the next look that it gets is older than its count.
func TestASlowRoundIsNoDrop(t *testing.T) {
	follow(t, "busy", pinottest.TableSpec{Rate: 50, FlushRows: neverCommits}, func(f *followed) {
		f.staysQuiet(5 * time.Minute)
		look := f.watch.Look(f.Context())
		for range 2 * PollsPerRound {
			time.Sleep(time.Second)
			next := f.watch.Look(f.Context())
			time.Sleep(pollInterval)
			f.follower.Step(f.Context(), look)
			look = next
		}
		f.staysQuiet(20 * time.Minute)
	})
}

// The history can also be read in the moment between a commit and the next segment.
func TestRowsOfASegmentThatWasCommittedBeforeTheFirstRoundAreNoDrop(t *testing.T) {
	follow(t, "paused", pinottest.TableSpec{Rate: 1, FlushRows: neverCommits}, func(f *followed) {
		f.produce(5000)
		f.Pause(pinot.ReasonAdministrative, "")
		time.Sleep(time.Minute)
		f.restart()
		f.staysQuiet(5 * time.Minute)
		f.Resume()
		f.staysQuiet(20 * time.Minute)
	})
}

func TestFollowerFindsLosses(t *testing.T) {
	follow(t, "a deleted segment", pinottest.TableSpec{Rate: 10}, func(f *followed) {
		f.staysQuiet(20 * time.Minute)
		f.DeleteSegment(0, 3)
		f.DeleteRecords(0, 3200)
		f.misses(missing(account.Hole, 3000, 4000, 800))
		f.sources.Accepted = config.AcceptedLosses{{Table: "orders", Partition: new(0), Offsets: &config.Offsets{First: 3000, Last: 3199}}}
		f.misses(missing(account.Hole, 3200, 4000, 800))
	})
	follow(t, "a deleted segment, right after a round in which the broker was late", pinottest.TableSpec{}, func(f *followed) {
		f.produce(3500)
		f.LeaveUnrouted(1)
		f.poll()
		f.LeaveUnrouted(0)
		f.DeleteSegment(0, 1)
		f.misses(missing(account.Hole, 1000, 2000, 1000))
	})
	follow(t, "a deleted segment, beside a new partition", pinottest.TableSpec{}, func(f *followed) {
		f.produce(3500)
		f.staysQuiet(10 * time.Minute)
		f.AddPartition()
		f.DeleteSegment(0, 1)
		f.misses(missing(account.Hole, 1000, 2000, 1000))
	})
	follow(t, "a deleted segment, where the broker always leaves one out", pinottest.TableSpec{}, func(f *followed) {
		f.produce(3500)
		f.LeaveUnrouted(1)
		f.staysQuiet(time.Hour)
		if reads := f.requests["zkmetadata"]; reads != 2 {
			f.Errorf("the history was read %d times", reads)
		}
		f.DeleteSegment(0, 1)
		f.misses(missing(account.Hole, 1000, 2000, 1000))
	})
	follow(t, "a deleted segment of a paused table, on an old release, without Kafka", pinottest.TableSpec{}, func(f *followed) {
		f.Old = true
		f.sources.Kafka = nil
		f.produce(3500)
		f.Pause("ADMINISTRATIVE", "")
		f.staysQuiet(10 * time.Minute)
		f.DeleteSegment(0, 1)
		f.misses(unchecked(account.Hole, 1000, 2000, 1000))
	})
	follow(t, "a jump", pinottest.TableSpec{}, func(f *followed) {
		f.poll()
		f.overtake()
		jump := missing(account.Jump, 100, 600, 100)
		f.misses(jump)
		f.CutStream(true) // which silences the servers too
		f.misses(jump)
		f.CutStream(false)
		f.Produce(0, 900) // the servers forget it at the commit
		f.misses(jump)
		f.pollFor(RereadHistoryEvery)
		f.misses(jump)
	})
	follow(t, "a large jump that is older than the exporter", pinottest.TableSpec{FlushRows: 150}, func(f *followed) {
		f.overtake()
		f.misses(unchecked(account.RowsFarShort, 0, 650, 500))
	})
	follow(t, "a jump on a table with a filter", pinottest.TableSpec{KeepOneIn: 2}, func(f *followed) {
		f.pollFor(3 * time.Hour)
		f.overtake()
		f.misses(missing(account.Jump, 100, 600, 100))
	})
	follow(t, "a jump, without Kafka", pinottest.TableSpec{}, func(f *followed) {
		f.sources.Kafka = nil
		f.produce(100)
		f.poll()
		f.CutStream(true)
		f.Produce(0, 500)
		f.DeleteRecords(0, 500)
		f.CutStream(false)
		f.pollFor(time.Minute) // Pinot shows the old offset until a record comes
		f.Produce(0, 50)
		f.misses(unchecked(account.Jump, 100, 600, 500))
	})
	follow(t, "a gap at a commit", pinottest.TableSpec{}, func(f *followed) {
		f.produce(100)
		f.poll()
		f.skip(400)
		f.misses(missing(account.Gap, 100, 500, 400))
	})
	follow(t, "a jump that is backfilled", pinottest.TableSpec{Topics: 2}, func(f *followed) {
		f.Configure(1, "realtime.segment.isBackfillTopic", "true")
		f.overtake()
		f.misses(missing(account.Jump, 100, 600, 100))
		f.copyFrom(500)
		f.Produce(10000, 60)
		f.misses(missing(account.Jump, 100, 500, 0), missing(account.Jump, 560, 600, 40))
		f.Produce(10000, 40)
		f.misses(missing(account.Jump, 100, 500, 0))
	})
	follow(t, "a segment that no server has", pinottest.TableSpec{}, func(f *followed) {
		f.produce(1500)
		f.staysQuiet(10 * time.Minute)
		f.FailOldSegment(0)
		f.FailOldSegment(1)
		f.misses(unchecked(account.Unreachable, 0, 1000, 1000))
	})
}

func TestFollowerFindsDrops(t *testing.T) {
	for _, withKafka := range []bool{true, false} {
		follow(t, fmt.Sprint("Kafka access: ", withKafka), pinottest.TableSpec{Rate: 100, FlushRows: 2_000_000}, func(f *followed) {
			if !withKafka {
				f.sources.Kafka = nil
			}
			f.staysQuiet(5*time.Hour + 20*time.Minute) // the segment commits while records are dropped
			f.SetRate(70)
			for range 20 * time.Minute / pollInterval {
				f.ProduceInvisible(0, 450) // this site's Kafka has a record at every offset
				f.poll()
			}
			if have := f.partition().Dropped; have < 0.27 || have > 0.3 {
				f.Errorf("30%% are dropped, and it says %v", have)
			}
			f.pollFor(20 * time.Minute)
			f.staysQuiet(10 * time.Minute)
		})
	}
}

func TestFollowerFindsDivergedReplicas(t *testing.T) {
	follow(t, "after a rewind", pinottest.TableSpec{FlushRows: neverCommits}, func(f *followed) {
		f.produce(2000)
		f.staysQuiet(10 * time.Minute)
		f.RecreateTopic()
		f.poll()
		f.Produce(0, 500)
		f.pollFor(time.Minute)
		f.SetServer(0, pinottest.Killed)
		f.SetServer(0, pinottest.Up)
		f.pollFor(3 * noticedWithin)
		p := f.partition()
		if len(p.Diverged) != 1 || p.Diverged[0].Fewest != 500 || p.Diverged[0].Most != 2500 {
			f.Errorf("%+v", p)
		}
		if !slices.ContainsFunc(p.Findings, func(f account.Finding) bool { return f.Kind == account.Rewind }) {
			f.Errorf("it finds no rewind: %+v", p)
		}
		f.failing = "/sql"
		f.pollFor(noticedWithin)
		if len(f.partition().Diverged) != 1 || len(f.account.Failures) == 0 {
			f.Errorf("a failed query ended it: %+v", f.account)
		}
		f.failing = ""
		f.SetServer(1, pinottest.Killed)
		f.SetServer(1, pinottest.Up)
		f.pollFor(noticedWithin)
		f.staysQuiet(10 * time.Minute)
	})
}

func TestFollowerRaisesNoFalseAlarm(t *testing.T) {
	busy := pinottest.TableSpec{Rate: 100, FlushRows: 17_000, CommitTime: 5 * time.Second}
	follow(t, "a busy table whose replicas fall behind and read again", busy, func(f *followed) {
		f.staysQuiet(time.Hour)
		f.Freeze(0, 0)
		f.staysQuiet(time.Hour)
		f.SetServer(1, pinottest.Killed)
		f.staysQuiet(10 * time.Minute)
		f.SetServer(1, pinottest.Up)
		f.staysQuiet(time.Hour)
	})
	follow(t, "several commits between two polls", pinottest.TableSpec{Rate: 300}, func(f *followed) {
		f.staysQuiet(time.Hour)
	})
	follow(t, "a pause, and replicas that go OFFLINE", busy, func(f *followed) {
		f.staysQuiet(10 * time.Minute)
		f.Pause("ADMINISTRATIVE", "")
		f.staysQuiet(10 * time.Minute)
		f.Resume()
		f.staysQuiet(10 * time.Minute)
		f.TakeOffline(0)
		f.staysQuiet(10 * time.Minute)
		f.Resume()
		f.staysQuiet(30 * time.Minute)
	})
	follow(t, "a filter", pinottest.TableSpec{Rate: 100, KeepOneIn: 10, FlushRows: 5000}, func(f *followed) {
		f.staysQuiet(2 * time.Hour)
	})
	retained := busy
	retained.KeepFor = 50 * time.Minute
	follow(t, "Pinot's retention", retained, func(f *followed) {
		f.staysQuiet(time.Hour)
		f.DeleteSegment(0, 0)
		f.DeleteSegment(0, 1)
		f.staysQuiet(time.Hour)
	})
	for task, run := range map[string]func(*followed){
		"UpsertCompactionTask": func(f *followed) {
			f.RewriteSegment(0, 2, 10)
			f.DeleteSegment(0, 4)
		},
		"MergeRollupTask": func(f *followed) {
			f.DeleteSegment(0, 3)
			f.DeleteSegment(0, 4)
		},
		"RealtimeToOfflineSegmentsTask": func(f *followed) { f.DeleteSegment(0, 0) }, // it leaves its sources to retention
	} {
		spec := retained
		spec.Task = task
		follow(t, task, spec, func(f *followed) {
			f.staysQuiet(time.Hour)
			run(f)
			f.DeleteRecords(0, 200_000)
			f.staysQuiet(time.Hour)
		})
	}
	for _, perPoll := range []int64{15, 1500} { // Kafka is counted, or sampled
		follow(t, fmt.Sprint("one offset in three has no record, of ", perPoll), pinottest.TableSpec{FlushRows: 20 * perPoll}, func(f *followed) {
			f.record = func(r *kgo.Record) {
				if r.Offset%3 == 0 {
					r.Value = nil
				}
			}
			f.staysQuiet(3*time.Hour, func() {
				for range perPoll / 3 {
					f.ProduceInvisible(0, 1)
					f.Produce(0, 2)
				}
			})
		})
	}
	follow(t, "markers without Kafka, on 1.6, which reports none", pinottest.TableSpec{Rate: 70, FlushRows: neverCommits}, func(f *followed) {
		f.UpgradeTo16("")
		f.sources.Kafka = nil
		f.staysQuiet(time.Hour, func() { f.ProduceInvisible(0, 450) })
	})
	for name, spec := range map[string]pinottest.TableSpec{"read_committed": {ReadCommitted: true}, "upsert": {Upsert: "FULL"}} {
		spec.Rate = 70
		spec.FlushRows = neverCommits
		follow(t, "offsets with no row, without Kafka, on "+name, spec, func(f *followed) {
			f.sources.Kafka = nil
			f.staysQuiet(time.Hour, func() { f.ProduceInvisible(0, 450) })
		})
	}
}

func TestWhatAFollowerCosts(t *testing.T) {
	const polls, commits = 1300, 19
	for name, c := range map[string]struct {
		keepOneIn  int64
		perCommit  int
		mostAPoll  float64
		leastAPoll float64
	}{"rows match": {1, 1, 1.10, 1.07}, "a filter": {10, 2, 1.16, 1.07}} {
		spec := pinottest.TableSpec{Rate: 100, FlushRows: 100_000 / c.keepOneIn, KeepOneIn: c.keepOneIn, History: 50}
		follow(t, name, spec, func(f *followed) {
			f.pollFor(time.Minute)
			clear(f.requests)
			f.pollFor(polls * pollInterval)
			const queriesPerCommit = 2 // one for each replica
			reads := f.requests["sql"] + f.requests["consumingSegmentsInfo"] - queriesPerCommit*commits
			perPoll := float64(reads) / polls
			isInBounds := c.leastAPoll <= perPoll && perPoll <= c.mostAPoll && f.requests["metadata"] <= c.perCommit*(commits+1)
			if !isInBounds || f.requests["zkmetadata"] > 0 || f.requests["badLLCSegmentsPerPartition"] > polls/PollsPerRound {
				f.Errorf("%.3f a poll: %v", perPoll, f.requests)
			}
			if kept := len(f.follower.trails[0].segments); kept > 4 {
				f.Errorf("it keeps %d segments", kept)
			}
		})
	}
	follow(t, "a history that may not be read", pinottest.TableSpec{}, func(f *followed) {
		f.failing = "zkmetadata"
		f.pollFor(10 * PollsPerRound * pollInterval)
		if !f.account.Time.IsZero() || len(f.account.Failures) != 1 || f.requests["externalview"] > 11 {
			f.Errorf("%+v after %v", f.account, f.requests)
		}
		f.failing = ""
		f.misses()
	})
}

func TestALaneKeepsItsPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pace := NewPace(1000)
		read := 0
		for range 1000 {
			for _, l := range []*lane{&pace.routine, &pace.changed} {
				if l.enter() {
					if l.enter() {
						t.Fatal("two tables are in one lane")
					}
					l.leave(2000)
					read += 2000
				}
			}
			time.Sleep(100 * time.Millisecond)
		}
		if math.Abs(float64(read)-100_000) > 4000 {
			t.Errorf("%d segments in 100 s", read)
		}
	})
}

func TestACountThatComesAfterTheOffsetsIsNoDoubt(t *testing.T) {
	follow(t, "busy", pinottest.TableSpec{Rate: 50, FlushRows: neverCommits}, func(f *followed) {
		for range 3 * PollsPerRound {
			look := f.watch.Look(f.Context())
			time.Sleep(2 * time.Second)
			found, _ := f.follower.Step(f.Context(), look)
			if len(found.Partitions) > 0 && len(found.Partitions[0].Findings) > 0 {
				f.Fatalf("%+v", found)
			}
			time.Sleep(pollInterval)
		}
	})
}
