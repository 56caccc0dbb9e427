package engine_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// An unsafeReplay is a fault whose usual cure would drop rows that the stream no longer holds.
type unsafeReplay struct {
	name    string
	table   spec
	access  access
	fault   func(*world)
	refusal policy.Refusal
	sign    string
}

func rewindThenDie(w *world) { w.remakeTopic(30 * time.Second).KillConsumers(0) }

func dieThenRemakeTopic(w *world) {
	w.KillConsumers(0)
	w.remakeTopic(5 * time.Minute)
}

func expireWhileDead(w *world) {
	w.KillConsumers(0)
	w.DeleteRecords(0, 200)
}

func freezeOnQuietTopic(w *world) {
	w.Freeze(0)
	w.wait(time.Minute).SetRate(0)
	w.wait(10 * time.Minute)
}

var unsafeReplays = []unsafeReplay{
	{"a rewind to before the segment's start", oneFilteredReplica, eitherWay, func(w *world) {
		rewindThenDie(w.rollOver())
	}, policy.StreamChanged, "before its segment's start at 6000"},
	{"a rewind inside the segment", twoReplicas, eitherWay, rewindThenDie, policy.StreamChanged, "holds 9000 rows from only 3000 offsets"},
	{"a rewind that a filter hides", oneFilteredReplica, kafkaOn, rewindThenDie, policy.StreamChanged, "older than the stream's first record"},
	{"a shorter topic under a dead consumer", oneFilteredReplica, eitherWay, func(w *world) {
		w.KillConsumers(0)
		w.RecreateTopic()
	}, policy.StreamChanged, "it ends at offset 0"},
	{"a longer topic under a dead consumer", oneFilteredReplica, kafkaOn, dieThenRemakeTopic, policy.StreamChanged, "had read its last row"},
	{"the same on a server whose clock is ahead", oneReplica, kafkaOn, func(w *world) {
		w.cluster.SkewClock(0, time.Hour)
		dieThenRemakeTopic(w.wait(time.Second))
	}, policy.StreamChanged, "has another time"},
	{"a longer topic under an OFFLINE partition", twoReplicas, kafkaOn, func(w *world) {
		w.rollOver().TakeOffline(0)
		w.remakeTopic(5 * time.Minute)
	}, policy.StreamChanged, "is newer than the segment"},
	{"dead replicas that hold different rows", twoFilteredReplicas, kafkaOff, func(w *world) {
		w.splitCopies().KillConsumers(0)
	}, policy.CopiesDiffer, "hold different rows"},
	{"expired records under dead consumers", twoReplicas, kafkaOn, expireWhileDead, policy.RecordsExpired, "the stream holds 200 to"},
	{"expired records of an OFFLINE partition", twoReplicas, kafkaOn, func(w *world) {
		w.TakeOffline(0)
		w.DeleteRecords(0, 200)
	}, policy.RecordsExpired, "the stream holds 200 to"},
	{"records that are about to expire", spec{Rate: 100, Partitions: 1, Retention: time.Hour}, kafkaOn, func(w *world) {
		w.KillConsumers(0)
		w.wait(55 * time.Minute)
	}, policy.RecordsExpired, "is about to delete"},
	{"a jump that the server reports", oneFilteredReplica, kafkaOff, func(w *world) {
		w.overtakeConsumers().Freeze(0)
		w.wait(10 * time.Minute)
	}, policy.RecordsExpired, "has jumped over"},
	{"a jump that only the rows show", oneReplica, kafkaOff, func(w *world) {
		w.overtakeConsumers().KillConsumers(0)
	}, policy.ReplayUnproven, "became no row"},
	{"a jump that Kafka shows", oneFilteredReplica, kafkaOn, func(w *world) {
		w.overtakeConsumers().KillConsumers(0)
	}, policy.RecordsExpired, "the stream holds 30000 to"},
	{"old records in a young segment", oneReplica, kafkaOff, func(w *world) {
		w.Pause(pinot.ReasonAdministrative, "")
		w.wait(7 * time.Hour).Resume()
		w.wait(5 * time.Second).KillConsumers(0)
	}, policy.SegmentTooOld, "over 6h"},
	{"an old segment", twoReplicas, kafkaOff, func(w *world) {
		expireWhileDead(w)
		w.SetRate(0)
		w.wait(7 * time.Hour)
	}, policy.SegmentTooOld, "over 6h"},
	{"a freeze on a quiet topic, which may be an expiry", oneReplica, kafkaOff, freezeOnQuietTopic, policy.ReplayUnproven, "may be frozen"},
}

func TestAnUnsafeReplayIsRefused(t *testing.T) {
	for _, c := range unsafeReplays {
		c.access.run(t, c.name, c.table, func(w *world) {
			c.fault(w)
			w.restart() // so that it has seen nothing of how the fault came about
			w.alert().refused(c.refusal).says(c.sign, "--accept-loss").sent()
		})
	}
	eitherWay.run(t, "a rewind on old Pinot", oneReplica, func(w *world) {
		rewindThenDie(w)
		w.alert().refused(policy.StreamChanged).sent()
	}, onOldPinot)
	eitherWay.run(t, "a consumer that is twelve hours behind", spec{Rate: 100, Speed: 10, FlushRows: 30_000, Partitions: 1, Replicas: 1}, func(w *world) {
		w.wait(13*time.Hour + 30*time.Minute).KillConsumers(0)
		w.DeleteRecords(0, w.Records(0).InMemory[0][0].To-100)
		w.alert().says("--accept-loss").sent()
	})
	run(t, "Kafka access that fails", oneReplica, func(w *world) {
		w.Configure(0, "stream.kafka.topic.name", "unreachable/0")
		w.KillConsumers(0)
		w.alert().refused(policy.EvidenceIncomplete).says("Kafka could not say").sent()
	}, withKafka)
	run(t, "rows that cannot be counted", oneReplica, func(w *world) {
		w.answering("/sql", http.StatusInternalServerError).KillConsumers(0)
		w.alert().refused(policy.EvidenceIncomplete).says("check the broker").sent()
	})
}

func TestOrdinaryFaultsStillHeal(t *testing.T) {
	withoutRows := func(offsets int64) func(*world) {
		return func(w *world) {
			for range 40 {
				w.ProduceInvisible(0, offsets)
				w.Produce(0, 400)
				w.wait(4 * time.Second)
			}
			w.SetRate(100)
		}
	}
	tables := []struct {
		name    string
		spec    spec
		history func(*world)
		options []option
		// uneven means that server 1 has read less than server 0.
		uneven bool
	}{
		{name: "a plain table", spec: twoReplicas},
		{name: "one replica", spec: oneReplica},
		{name: "a later segment", spec: twoReplicas, history: func(w *world) { w.rollOver() }},
		{name: "a filter", spec: twoFilteredReplicas},
		{name: "a filter and one replica", spec: oneFilteredReplica},
		{name: "upsert", spec: spec{Rate: 100, Partitions: 1, Upsert: "FULL"}},
		{name: "transaction markers", spec: spec{Partitions: 1, ReadCommitted: true}, history: withoutRows(2)},
		{name: "undecodable records at their usual share", spec: spec{Partitions: 1, FlushRows: 15_000}, history: withoutRows(100)},
		{name: "consumers that lag", spec: spec{Rate: 100, Speed: 1000, Partitions: 1}, uneven: true, history: func(w *world) {
			w.Produce(0, 200_000)
			w.wait(30 * time.Second).restartServers(1)
		}},
		{name: "old Pinot", spec: twoReplicas, options: []option{onOldPinot}},
		{name: "old Pinot and a filter", spec: twoFilteredReplicas, options: []option{onOldPinot}},
	}
	faults := map[string]func(*world){
		"one dead":    func(w *world) { w.KillConsumers(0, 0) },
		"all dead":    func(w *world) { w.KillConsumers(0) },
		"one OFFLINE": func(w *world) { w.TakeOffline(0, 0) },
		"all OFFLINE": func(w *world) { w.TakeOffline(0) },
		"all ERROR":   func(w *world) { w.FailStart(0) },
	}
	for _, table := range tables {
		for name, fault := range faults {
			ways := eitherWay
			replaysServedRows := name == "all dead" || (name == "one dead" && table.spec.Replicas == 1)
			if replaysServedRows {
				ways = eitherProof
			}
			ways.run(t, table.name+", "+name, table.spec, func(w *world) {
				if table.history != nil {
					table.history(w)
				}
				fault(w)
				if table.uneven && name == "one dead" {
					w.alert().refused(policy.AwaitingPeer).sent()
				}
				w.alert().healed().wait(5 * time.Minute).holdsEveryRecord()
			}, table.options...)
		}
	}
	eitherProof.run(t, "two replicas that died at different offsets", twoReplicas, func(w *world) {
		w.KillConsumers(0, 0)
		w.wait(time.Minute).KillConsumers(0, 1)
		w.alert().healed().sent(reset0, standDown1, forceCommit).holdsEveryRecord()
	})
	run(t, "a freeze on a quiet partition, with Kafka access", spec{Rate: 100, Partitions: 3, Replicas: 1}, func(w *world) {
		freezeOnQuietTopic(w)
		for second := range 30 {
			time.AfterFunc(time.Duration(second)*time.Second, func() { w.Produce(2, 10) })
		}
		w.alert().healed().sent(reset0).holdsEveryRecord()
	}, withKafka)
}

func TestAPeersCommitKeepsTheRows(t *testing.T) {
	for name, table := range map[string]spec{"a rewind": twoReplicas, "a rewind behind a filter": twoFilteredReplicas} {
		eitherWay.run(t, name, table, func(w *world) {
			w.remakeTopic(30*time.Second).Freeze(0, 0)
			w.wait(time.Minute).alert().healed().sent(standDown0, forceCommit).holdsEveryRecord()
		})
	}
	kafkaOn.run(t, "expired records", twoReplicas, func(w *world) {
		w.KillConsumers(0, 0)
		w.DeleteRecords(0, 200)
		w.alert().healed().sent(standDown0, forceCommit).holdsEveryRecord()
	})
	kafkaOff.run(t, "an old segment", twoReplicas, func(w *world) {
		w.KillConsumers(0, 0)
		w.DeleteRecords(0, 200)
		w.alert().healed().sent(standDown0, forceCommit).holdsEveryRecord()
	}, func(w *world) { w.settings.MaxReplayAge = model.Duration(time.Minute) })
	run(t, "a config that forbids the commit gets no reset in its place", twoReplicas, func(w *world) {
		w.remakeTopic(30*time.Second).KillConsumers(0, 0)
		w.alert().refused(policy.RemedyNotAllowed).sent()
	}, func(w *world) { w.settings.Remedies = []config.Remedy{config.Reset} })
}

func TestACommitOfThePoorerCopyIsRefused(t *testing.T) {
	for name, table := range map[string]spec{"no filter": twoReplicas, "a filter": twoFilteredReplicas} {
		eitherWay.run(t, name+", the fuller replica is dead", table, func(w *world) {
			w.splitCopies().KillConsumers(0, 0)
			w.alert().refused(policy.CopiesDiffer).says("--accept-loss").sent()
		})
		eitherWay.run(t, name+", a person asks for it", table, func(w *world) {
			w.splitCopies()
			for _, remedy := range []config.Remedy{config.ForceCommit, config.PauseResume} {
				w.planIsRefused(policy.Request{Partition: new(0), Remedy: remedy}, policy.CopiesDiffer)
			}
		})
	}
}
