package engine_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/recordtest"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

var acceptingLoss = policy.Request{AcceptLoss: true}

// ledgerHas checks the offsets of all the losses that were recorded.
func (w *world) ledgerHas(want ...offsets.Range) *world {
	w.Helper()
	var ranges []offsets.Range
	for _, loss := range w.recordedLosses() {
		ranges = append(ranges, loss.Range)
	}
	if !slices.Equal(slices.Compact(ranges), want) {
		w.Fatalf("want %v in the ledger, have %+v\n%+v", want, w.recordedLosses(), w.latest().Timeline)
	}
	return w
}

func (w *world) recordedLosses() []journal.Loss {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.losses)
}

// holdsWhatIsLeft checks that each replica has each record of the stream once.
func (w *world) holdsWhatIsLeft() *world {
	w.Helper()
	if audit := w.audit(); len(audit.Unread)+len(audit.Repeated) > 0 || audit.WrongValues {
		w.Fatalf("%+v\n%+v", audit, w.latest().Timeline)
	}
	return w
}

func TestAcceptingTheLossEndsEachRefusalThatNamesIt(t *testing.T) {
	for _, c := range unsafeReplays {
		c.access.run(t, c.name, c.table, func(w *world) {
			c.fault(w)
			w.planIsRefused(policy.Request{}, c.refusal)
			wasOffline := len(w.Records(0).InMemory) == 0
			plan := w.plan(acceptingLoss)
			if len(plan.Actions) != 1 || len(plan.Actions[0].Losses) != 1 {
				w.Fatalf("want one action with one loss, have %+v", plan)
			}
			stated := plan.Actions[0].Losses[0]
			w.SetRate(0)
			audit := w.heal(acceptingLoss).healed().audit()

			warnsOfPassingOver := strings.Contains(strings.Join(plan.Warnings, " "), "passes over the records")
			if !warnsOfPassingOver {
				w.holdsWhatIsLeft()
			}
			rowsGone := recordtest.Count(audit.Gone) / cmp.Or(c.table.KeepOneIn, 1)
			var rowsRecorded int64
			for _, loss := range w.recordedLosses() {
				rowsRecorded += loss.Rows
			}
			uncountable := wasOffline && strings.HasPrefix(stated.Words(), "an unknown number")
			if !uncountable && (stated.Records < rowsGone || rowsRecorded < rowsGone) {
				w.Errorf("%d rows are gone, the plan said %s, and the ledger has %+v", rowsGone, stated.Words(), w.recordedLosses())
			}
			if (len(audit.Gone) > 0) != (len(w.recordedLosses()) > 0) {
				w.Errorf("gone: %v, and the ledger has %+v", audit.Gone, w.recordedLosses())
			}
		})
	}
}

func TestAnAcceptedLoss(t *testing.T) {
	first200 := offsets.Range{From: 0, To: 200}
	expireWhileOffline := func(w *world) {
		w.TakeOffline(0)
		w.DeleteRecords(0, 200)
	}
	run(t, "is only the records that have expired", twoReplicas, func(w *world) {
		expireWhileOffline(w)
		if words := w.plan(acceptingLoss).Actions[0].Losses[0].Words(); words != "200 records of partition 0, at offsets 0 to 199" {
			w.Error(words)
		}
		w.heal(acceptingLoss).healed().sent(validation).ledgerHas(first200).holdsWhatIsLeft()
	}, withKafka)
	run(t, "is recorded by its true range, also without Kafka access", twoReplicas, func(w *world) {
		expireWhileDead(w)
		w.wait(7 * time.Hour).heal(acceptingLoss).healed().ledgerHas(first200).holdsWhatIsLeft()
	})
	run(t, "on old Pinot", twoReplicas, func(w *world) {
		expireWhileDead(w)
		w.heal(acceptingLoss).healed().ledgerHas(first200).holdsWhatIsLeft()
	}, withKafka, onOldPinot)
	run(t, "is not taken where a cure loses nothing", twoReplicas, func(w *world) {
		w.KillConsumers(0, 0)
		w.DeleteRecords(0, 200)
		w.heal(acceptingLoss).healed().sent(standDown0, forceCommit).ledgerHas().holdsEveryRecord()
	}, withKafka)
	run(t, "is refused if it has grown since the plan", twoReplicas, func(w *world) {
		expireWhileDead(w)
		w.heal(acceptingLoss, func() { w.DeleteRecords(0, 2000) }).refused(policy.NotApplicable).sent().ledgerHas()
	}, withKafka)
	run(t, "is recorded as it turned out, if it has grown a little", twoReplicas, func(w *world) {
		expireWhileDead(w)
		w.heal(acceptingLoss, func() { w.DeleteRecords(0, 210) }).healed().ledgerHas(offsets.Range{From: 0, To: 210})
	}, withKafka)
	run(t, "behind retention keeps what the consumers hold", twoReplicas, func(w *world) {
		w.SetRate(0)
		w.Produce(0, 5000)
		w.DeleteRecords(0, 8000)
		w.alert().refused(policy.NoSafeCure).says("--accept-loss")
		w.heal(acceptingLoss).healed().ledgerHas(offsets.Range{From: 6000, To: 8000}).holdsEveryRecord()
	}, withKafka)
	run(t, "behind retention with hung consumers", twoReplicas, func(w *world) {
		w.Freeze(0)
		w.wait(time.Minute).DeleteRecords(0, 8000)
		w.alert().refused(policy.NoSafeCure).says("--accept-loss")
		w.heal(acceptingLoss).running().says("--remedy=reopen")
		w.heal(policy.Request{AcceptLoss: true, Remedy: config.Reopen}).healed().ledgerHas(offsets.Range{From: 0, To: 8000}).holdsWhatIsLeft()
	}, withKafka)
	eitherWay.run(t, "ahead of the stream with hung consumers", twoReplicas, func(w *world) {
		w.Freeze(0)
		w.remakeTopic(10 * time.Second).SetRate(0)
		w.alert().refused(policy.NoSafeCure).says("--accept-loss")
		w.heal(acceptingLoss).healed().ledgerHas(offsets.Range{From: 0, To: 6000}).holdsWhatIsLeft()
	})
	eitherWay.run(t, "of the fuller copy, beside a live peer", twoReplicas, func(w *world) {
		w.splitCopies().KillConsumers(0, 0)
		w.heal(acceptingLoss).healed().sent(forceCommit).holdsWhatIsLeft()
		if losses := w.recordedLosses(); len(losses) != 1 || losses[0].Reason != string(policy.CopiesDiffer) || losses[0].Rows < 6000 {
			w.Errorf("%+v", losses)
		}
	})
	for _, call := range []string{"/segmentStoppedConsuming", "/periodictask/run"} {
		run(t, "is finished after a crash at "+call[1:], twoReplicas, func(w *world) {
			expireWhileDead(w)
			w.after(call, w.kill)
			request := policy.Request{AcceptLoss: true, Confirmed: w.plan(acceptingLoss).Actions}
			_, err := w.process.Heal(w.Context(), "orders", request)
			w.must(err)
			w.wait(time.Minute).restart()
			if w.settle().latest().Outcome != journal.Healed {
				w.heal(acceptingLoss)
			}
			w.healed().ledgerHas(first200).holdsWhatIsLeft()
		}, withKafka)
	}
	run(t, "without Kafka access an OFFLINE partition's plan warns, and the incident has the loss", twoReplicas, func(w *world) {
		expireWhileOffline(w)
		if warnings := w.plan(policy.Request{}).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "Without Kafka access") {
			w.Errorf("warnings: %q", warnings)
		}
		losses := w.heal(policy.Request{}).healed().holdsWhatIsLeft().latest().Losses
		if len(losses) != 1 || losses[0].Records != 200 {
			w.Errorf("losses: %+v", losses)
		}
	})
}

func TestALossThatWouldRepeatRecordsIsRefused(t *testing.T) {
	run(t, "a new topic is read from its start only if no other partition would be", busy, func(w *world) {
		w.rollOver().KillConsumers(0)
		w.remakeTopic(5 * time.Minute).Seal(1)
		w.Resume()
		w.wait(time.Minute).Seal(1)
		w.planIsRefused(policy.Request{Partition: new(0), AcceptLoss: true}, policy.MayRepeatRecords)
	}, withKafka)
}
