package engine_test

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func before15(w *world) { w.cluster.Before15 = true }

var aboutToCommit = spec{Rate: 100, FlushRows: 9000, Partitions: 1, Replicas: 1}

// failBuild leaves partition 0 dead at its flush threshold, for longer than a commit may take.
func (w *world) failBuild() *world {
	w.BreakBuilds(true)
	w.wait(6 * time.Minute).BreakBuilds(false)
	return w
}

func TestADeadThreadOnASilentServer(t *testing.T) {
	eitherWay.run(t, "is reset by a remediator that has just started", aboutToCommit, func(w *world) {
		w.failBuild().restart()
		w.alert().healed().sent(reset0).wait(time.Minute).holdsEveryRecord()
	}, before15, vouching)
	eitherWay.run(t, "is left alone while its build may still run", spec{Rate: 100, FlushRows: 9000, Partitions: 1, Replicas: 1, CommitTime: 4 * time.Minute}, func(w *world) {
		w.wait(time.Minute).alert().refused(policy.CommitPending).sent()
	}, before15)
	run(t, "gets no pause, and the refusal names the way out", aboutToCommit, func(w *world) {
		w.failBuild().alert().refused(policy.CannotDrain).says("heal orders --partition=0 --remedy=reset").sent()
	}, before15, onlyCycle)
	kafkaOn.run(t, "is not reset if its records have expired", aboutToCommit, func(w *world) {
		w.failBuild().DeleteRecords(0, 200)
		w.alert().refused(policy.RecordsExpired).sent()
	}, before15)
	kafkaOn.run(t, "has a way out then", aboutToCommit, func(w *world) {
		w.failBuild().DeleteRecords(0, 200)
		w.heal(acceptingLoss).healed().wait(time.Minute).holdsWhatIsLeft()
	}, before15)
	kafkaOn.run(t, "is not reset if the topic is shorter than its rows", aboutToCommit, func(w *world) {
		w.failBuild().remakeTopic(10 * time.Second)
		w.alert().refused(policy.StreamChanged).says("holds 9000 rows, and the stream has only").sent()
	}, before15)
	kafkaOn.run(t, "is not reset if the topic is newer than its rows", aboutToCommit, func(w *world) {
		w.failBuild().remakeTopic(5 * time.Minute)
		w.alert().refused(policy.StreamChanged).says("every row of the segment is older").sent()
	}, before15)
	kafkaOff.run(t, "has its rows counted afterwards", aboutToCommit, func(w *world) {
		w.failBuild().remakeTopic(5 * time.Minute)
		w.alert().lostRows().sent(reset0)
	}, before15, vouching)
}

func TestRepairsWhileRepliesAreLost(t *testing.T) {
	for seed := range uint64(20) {
		run(t, strconv.FormatUint(seed, 10), busy, func(w *world) {
			w.TakeOffline(0)
			w.alert().healed().sent(validation)
		}, before15, func(w *world) {
			chance := rand.New(rand.NewPCG(seed, 2))
			w.cluster.LosesReply = func() bool { return chance.Float64() < 0.5 }
		})
	}
}

func TestSilenceHidesNoSignOfAnUnsafeReplay(t *testing.T) {
	var silent atomic.Bool
	run(t, "a replica that goes silent is not reset", oneReplica, func(w *world) {
		rewindThenDie(w)
		w.notify("orders")
		w.wait(3 * time.Second) // before the last look
		silent.Store(true)
		w.settle().refused(policy.EvidenceIncomplete).says("does not report its offset").sent()
	}, before15, func(w *world) { w.cluster.LosesReply = silent.Load })
	run(t, "a server that is loading is left alone", busy, func(w *world) {
		w.cluster.SetServer(1, pinottest.Starting)
		w.TakeOffline(0)
		w.alert().sent()
		if w.latest().Outcome != journal.Refused {
			w.Errorf("%+v", w.latest())
		}
	}, before15)
}

func TestCuresOnStreamsOfWhichPinotReportsNoConsumer(t *testing.T) {
	for _, kind := range []string{"kinesis", "pulsar"} {
		table := spec{Rate: 100, Partitions: 1, StreamType: kind}
		run(t, kind+", all OFFLINE", table, func(w *world) {
			w.TakeOffline(0)
			w.alert().healed().sent(validation).holdsEveryRecord()
		})
		run(t, kind+", some OFFLINE", table, func(w *world) {
			w.TakeOffline(0, 0)
			w.alert().healed().sent(forceCommit).holdsEveryRecord()
		})
		run(t, kind+", all in ERROR", table, func(w *world) {
			w.FailStart(0)
			w.alert().healed().sent(reset0, standDown1, reset1, forceCommit).holdsEveryRecord()
		})
		run(t, kind+", a failed build", spec{Rate: 100, FlushRows: 9000, Partitions: 1, Replicas: 1, StreamType: kind}, func(w *world) {
			w.failBuild().alert().healed().sent(reset0).wait(time.Minute).holdsEveryRecord()
		}, vouching)
		run(t, kind+", a failed build, and nobody vouches", spec{Rate: 100, FlushRows: 9000, Partitions: 1, Replicas: 1, StreamType: kind}, func(w *world) {
			w.failBuild().alert().refused(policy.ReplayUnproven).says("Vouch for this stream").sent()
		}, withKafka)
		run(t, kind+", a cure that does nothing", table, func(w *world) {
			w.reload(onlyCommits)
			w.TakeOffline(0, 0)
			w.answering("/forceCommit", http.StatusOK)
			w.alert().ends(journal.Failed, policy.RemedyNotAllowed)
		})
	}
}

func TestAKinesisTableWhoseSegmentsAreAllSealed(t *testing.T) {
	table := spec{Rate: 100, StreamType: "kinesis"}
	run(t, "goes on where each shard ended", table, func(w *world) {
		w.Seal(0)
		w.Seal(1)
		w.alert().healed().sent(validation).holdsEveryRecord()
	})
	run(t, "goes on in the children of a closed shard", table, func(w *world) {
		w.Seal(0)
		w.SplitShard(1)
		proof := w.alert().healed().sent(validation).latest().Proof
		if !strings.Contains(proof, "partition 2, ") || !strings.Contains(proof, "partition 3, ") {
			w.Error(proof)
		}
	})
	run(t, "is resumed if a validation starts nothing", table, func(w *world) {
		w.Seal(0)
		w.SplitShard(1)
		w.answering("/periodictask/run", http.StatusOK)
		w.alert().healed().sent(resume)
	})
}

func TestAResetOnAQuietCluster(t *testing.T) {
	inError := func(w *world) {
		w.FailStart(0)
		w.QuietenCluster()
	}
	run(t, "is followed by a resume", busy, func(w *world) {
		inError(w)
		w.alert().healed().sent(reset0, resume, standDown1, reset1, forceCommit).holdsEveryRecord()
		timeOf := func(call string) time.Time {
			timeline := w.latest().Timeline
			return timeline[slices.IndexFunc(timeline, func(e journal.Event) bool { return strings.Contains(e.Text, call) })].Time
		}
		if waited := timeOf(resume).Sub(timeOf(reset0)); waited > 4*time.Second {
			w.Errorf("the resume came %s after the reset, and not at the next look", waited)
		}
	}, withKafka)
	run(t, "needs none from Pinot 1.6", busy, func(w *world) {
		w.cluster.UpgradeTo16("")
		inError(w)
		w.alert().healed().sent(reset0, standDown1, reset1, forceCommit).holdsEveryRecord()
	}, withKafka)
	run(t, "is followed by a resume if it was of an older segment", spec{Rate: 100, Partitions: 1, Replicas: 1, Upsert: "PARTIAL", History: 2}, func(w *world) {
		w.FailOldSegment(0)
		w.QuietenCluster()
		w.alert().healed().sent("orders__0__0__20260101T0000Z"+reset0, resume)
	})
	stuckUpload := func(w *world) {
		w.BreakDeepStore(true)
		w.wait(25 * time.Minute).BreakDeepStore(false)
		w.QuietenCluster()
	}
	pauseless := spec{Rate: 100, Partitions: 1, FlushRows: 90_000, Pauseless: true}
	run(t, "is followed by a resume if Pinot sent it, for a pauseless segment", pauseless, func(w *world) {
		stuckUpload(w)
		w.alert().healed().sent(validation, resume)
	})
	run(t, "is no cure while that segment is not loaded", pauseless, func(w *world) {
		w.reload(func(w *world) { w.settings.Remedies = []config.Remedy{config.Validate} })
		stuckUpload(w)
		w.alert().ends(journal.Failed, "").says("its servers have not loaded it").sent(validation)
	})
	run(t, "is not, if the config forbids that", oneReplica, func(w *world) {
		w.reload(func(w *world) { w.settings.Remedies = []config.Remedy{config.Reset} })
		inError(w)
		w.alert().ends(journal.Failed, policy.RemedyNotAllowed).sent(reset0)
	})
	run(t, "is not, if the resume would replay expired records", spec{Rate: 100, Replicas: 1}, func(w *world) {
		inError(w)
		w.after("/reset", func() {
			w.TakeOffline(1)
			w.DeleteRecords(1, 200)
		})
		w.alert().ends(journal.Failed, policy.RecordsExpired).sent(reset0)
	}, withKafka)
	run(t, "is finished later, if the remediator was killed", oneReplica, func(w *world) {
		inError(w)
		w.after("/reset", w.kill)
		w.notify("orders")
		w.wait(5 * time.Minute).restart()
		w.settle().healed().sent(reset0, resume)
	}, withKafka)
}

func TestAValidationThatDoesNothing(t *testing.T) {
	run(t, "is followed by a resume, and by no pause of the whole table", busy, func(w *world) {
		w.TakeOffline(1)
		w.answering("/periodictask", http.StatusOK)
		w.alert().healed().sent(resume)
	})
}

func TestAFrozenConsumerWhoseFlushTimeIsAPlaceholder(t *testing.T) {
	run(t, "is not reset", oneReplica, func(w *world) {
		w.Configure(0, "realtime.segment.flush.threshold.time", "${FLUSH_AFTER}")
		w.Freeze(0)
		w.wait(10 * time.Minute).alert().refused(policy.CommitPending).says("write the flush time").sent()
	})
}

func TestFrozenReplicasOnAStreamThatIsJudgedByRows(t *testing.T) {
	neverIdle := func(w *world) { w.limits.MaxIdle = 10 * time.Minute }
	table := spec{Rate: 100, Partitions: 1, StreamType: "kinesis"}
	run(t, "one of two is replaced by its peer's commit", table, func(w *world) {
		w.Freeze(0, 1)
		w.wait(11 * time.Minute).alert().healed().sent(forceCommit).holdsEveryRecord()
	})
	run(t, "all are left alone if the stream may be idle", table, func(w *world) {
		w.Freeze(0)
		w.wait(11 * time.Minute).alert().sent()
	})
	run(t, "the only one is reset if it is never idle", spec{Rate: 100, Partitions: 3, Replicas: 1, StreamType: "kinesis"}, func(w *world) {
		w.Freeze(0)
		w.wait(11 * time.Minute).alert().healed().sent(reset0).wait(time.Minute).holdsEveryRecord()
	}, neverIdle, vouching)
	run(t, "one that freezes again at the same record is not healed", spec{Rate: 100, Speed: 300, Partitions: 3, Replicas: 1, StreamType: "kinesis"}, func(w *world) {
		w.Poison(0)
		w.wait(11*time.Minute).alert().ends(journal.Failed, "").says("not yet more than 6000").sent(reset0)
	}, neverIdle, vouching)
	run(t, "both are cured if it is never idle", spec{Rate: 100, StreamType: "kinesis"}, func(w *world) {
		w.Freeze(0)
		w.wait(11*time.Minute).alert().healed().sent(reset0, forceCommit).wait(time.Minute).holdsEveryRecord()
	}, neverIdle, vouching)
}
