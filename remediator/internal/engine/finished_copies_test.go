package engine_test

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/planner"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

const (
	reloadFirst = "orders__0__0__20260101T0000Z/reload"
	resetFirst  = "orders__0__0__20260101T0000Z/reset?targetInstance=Server_pinot-0"
	uploadFirst = "/uploadFromServerToDeepstore?segmentNames=orders__0__0__"
)

// withCommits runs a story on a table whose partition 0 has five finished segments.
func withCommits(t *testing.T, name string, table spec, story func(*world), options ...option) {
	table.FlushRows = 1000
	run(t, name, table, func(w *world) {
		for range 5 {
			w.Produce(0, 1000*max(1, table.KeepOneIn))
			w.wait(10 * time.Second)
		}
		story(w)
	}, append(options, withKafka)...)
}

func (w *world) notifyOfCopies() {
	w.Helper()
	if err := w.process.Notify([]engine.Alert{{Table: "orders", Copies: true, Text: "PinotCopiesMissing fired"}}); err != nil {
		w.Fatal(err)
	}
}

func (w *world) alertOfCopies() *world {
	w.Helper()
	w.notifyOfCopies()
	return w.settle()
}

func (w *world) planOfHeal(request policy.Request) planner.Plan {
	w.Helper()
	plan, err := w.process.Plan(w.Context(), "orders", request)
	if err != nil {
		w.Fatal(err)
	}
	return plan
}

func (w *world) confirmPlan(plan planner.Plan) *world {
	w.Helper()
	if _, err := w.process.Heal(w.Context(), "orders", policy.Request{Confirmed: plan.Actions}); err != nil {
		w.Fatal(err)
	}
	return w.settle()
}

func (w *world) detailHas(text string) *world {
	w.Helper()
	if detail := w.latest().Detail; !strings.Contains(detail, text) {
		w.Errorf("want %q in %q", text, detail)
	}
	return w
}

func TestCopiesAreCured(t *testing.T) {
	withCommits(t, "a short copy of an old segment", spec{}, func(w *world) {
		w.BuildShortCopy(0, 0)
		w.alertOfCopies().healed().sent(reloadFirst)
		if i := w.latest(); i.Open() || !i.Recovered || !strings.Contains(i.Proof, "every replica of orders__0__0__") {
			w.Errorf("%+v", i)
		}
	})
	withCommits(t, "a failed download", spec{}, func(w *world) {
		w.FailDownload(0, 0, 0)
		w.alertOfCopies().healed().sent(resetFirst)
	})
	withCommits(t, "a failed download of a full upsert table, on an old release", spec{Upsert: "FULL"}, func(w *world) {
		w.FailDownload(0, 0, 0)
		w.alertOfCopies().healed().sent(resetFirst)
	}, onOldPinot)
	withCommits(t, "a failed download on every server", spec{}, func(w *world) {
		w.FailDownload(0, 0, 0)
		w.FailDownload(0, 0, 1)
		w.alertOfCopies().healed().sent(resetFirst, reset1)
	})
	withCommits(t, "a failed download in a cluster where Helix sleeps", spec{}, func(w *world) {
		w.QuietenCluster()
		w.FailDownload(0, 0, 0)
		w.alertOfCopies().healed().sent(resetFirst, resume)
	})
	withCommits(t, "lost uploads go in one call", spec{}, func(w *world) {
		w.LoseUpload(0, 0)
		w.LoseUpload(0, 3)
		w.alertOfCopies().healed().sent(uploadFirst + "20260101T0000Z&segmentNames=orders__0__3__")
	})
	withCommits(t, "a segment is uploaded only once its replicas are in order", spec{}, func(w *world) {
		w.LoseUpload(0, 0)
		w.FailDownload(0, 0, 0)
		w.alertOfCopies().healed().sent(resetFirst, uploadFirst)
	})
	withCommits(t, "one that cannot be cured holds no other back", spec{}, func(w *world) {
		w.CommitShortCopy(0, 1)
		w.BuildShortCopy(0, 0)
		w.alertOfCopies().refused(policy.CopiesDiffer).sent(reloadFirst)
	})
	withCommits(t, "many tables, one after another, from one notification", spec{}, func(w *world) {
		var alerts []engine.Alert
		for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
			other := w.cluster.AddTable(spec{Name: name, FlushRows: 1000})
			other.Produce(0, 1000)
			w.wait(10 * time.Second)
			other.BuildShortCopy(0, 0)
			alerts = append(alerts, engine.Alert{Table: name, Copies: true})
		}
		if err := w.process.Notify(alerts); err != nil {
			w.Fatal(err)
		}
		for range 120 {
			if repairing := w.wait(time.Second).process.Status().Repairing; repairing > 1 {
				w.Fatalf("%d at once", repairing)
			}
		}
		w.sent(slices.Repeat([]string{"/reload"}, len(alerts))...)
	})
	withCommits(t, "a later process goes on with what is left", spec{}, func(w *world) {
		w.BuildShortCopy(0, 0)
		w.LoseUpload(0, 3)
		w.after("/reload", w.kill)
		w.notifyOfCopies()
		w.wait(time.Minute).restart()
		w.settle().healed().sent(reloadFirst, "/uploadFromServerToDeepstore")
	})
	withCommits(t, "a reload that does not work holds no upload back", spec{}, func(w *world) {
		w.FailDownload(0, 0, 0)
		w.LoseUpload(0, 3)
		w.once("/reset", func(func() *http.Response) (*http.Response, error) { return replyOf(http.StatusOK), nil })
		w.alertOfCopies().refused(policy.NoCureLeft).sent("/uploadFromServerToDeepstore")
	})
	withCommits(t, "a stall ends the repair after its step", spec{}, func(w *world) {
		w.BuildShortCopy(0, 0)
		w.LoseUpload(0, 3)
		w.after("/reload", func() { w.notify("orders") })
		w.alertOfCopies().refused(policy.TooManyRepairs).sent(reloadFirst)
	})
	withCommits(t, "a reload is not proved by a replica that has gone", spec{}, func(w *world) {
		w.BuildShortCopy(0, 0)
		w.once("/reload", func(func() *http.Response) (*http.Response, error) {
			w.cluster.SetServer(0, pinottest.Killed)
			return replyOf(http.StatusOK), nil
		})
		if i := w.alertOfCopies().latest(); i.Outcome != journal.Failed || !i.Open() {
			w.Errorf("%+v", i)
		}
	})
	withCommits(t, "a later process proves the cure, and sends nothing again", spec{}, func(w *world) {
		w.BuildShortCopy(0, 0)
		w.after("/reload", w.kill)
		w.notifyOfCopies()
		w.wait(time.Minute).restart()
		w.settle().healed().sent(reloadFirst)
	})
}

func TestCopyRefusals(t *testing.T) {
	withCommits(t, "the committed copy is the short one", spec{}, func(w *world) {
		w.CommitShortCopy(0, 0)
		w.alertOfCopies().refused(policy.CopiesDiffer).detailHas("Fetch it from the server on pinot-0").sent()
	})
	withCommits(t, "an upload could commit either of two values", spec{}, func(w *world) {
		w.LoseUpload(0, 0)
		w.SpoilValues(0, 0, true)
		w.alertOfCopies().refused(policy.CopiesDiffer).sent()
	})
	withCommits(t, "a short copy, and none in the deep store", spec{}, func(w *world) {
		w.LoseUpload(0, 0)
		w.BuildShortCopy(0, 0)
		w.alertOfCopies().refused(policy.NoSafeCure).detailHas("Fetch it from the server on pinot-1").sent()
	})
	withCommits(t, "an upload, while the broker never asks one replica", spec{}, func(w *world) {
		w.cluster.PrefersServer0 = true
		w.LoseUpload(0, 0)
		w.alertOfCopies().refused(policy.EvidenceIncomplete).sent()
	})
	withCommits(t, "a reload, while the broker never asks one replica", spec{}, func(w *world) {
		w.cluster.PrefersServer0 = true
		w.BuildShortCopy(0, 0)
		w.alertOfCopies().refused(policy.EvidenceIncomplete).sent()
	})
	withCommits(t, "an upload, while a replica's server is down", spec{}, func(w *world) {
		w.LoseUpload(0, 0)
		w.cluster.SetServer(1, pinottest.Killed)
		w.alertOfCopies().refused(policy.EvidenceIncomplete).sent()
	})
	withCommits(t, "an upload before Pinot 1.5", spec{}, func(w *world) {
		w.cluster.Before15 = true
		w.LoseUpload(0, 0)
		w.alertOfCopies().refused(policy.ReleaseTooOld).sent()
	})
	withCommits(t, "a history that cannot be read is no all-clear", spec{}, func(w *world) {
		w.setNetwork(func(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, "/zkmetadata") {
				return replyOf(http.StatusForbidden), nil
			}
			return deliver(), nil
		})
		w.alertOfCopies().refused(policy.EvidenceIncomplete).sent()
	})
	withCommits(t, "a rebalance", spec{}, func(w *world) {
		w.FailDownload(0, 0, 0)
		w.Rebalance(true)
		w.alertOfCopies().refused(policy.Rebalancing).sent()
	})
	withCommits(t, "a service that keeps to the pause cycle", spec{}, func(w *world) {
		w.FailDownload(0, 0, 0)
		w.alertOfCopies().refused(policy.RemedyNotAllowed).sent()
	}, onlyCycle)
	withCommits(t, "another table's stall goes first", spec{}, func(w *world) {
		other := w.cluster.AddTable(spec{Name: "other", Rate: 100, Replicas: 1})
		w.wait(time.Minute)
		other.KillConsumers(0, 0)
		var historyReads atomic.Int32
		w.setNetwork(func(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, "/zkmetadata") {
				historyReads.Add(1)
			}
			if strings.HasSuffix(r.URL.Path, "/reset") { // so that its repair lasts
				return replyOf(http.StatusOK), nil
			}
			return deliver(), nil
		})
		w.notify("other")
		w.wait(time.Minute).BuildShortCopy(0, 0)
		w.notifyOfCopies()
		w.wait(30 * time.Second).refused(policy.TooManyRepairs).sent()
		w.wait(time.Minute).notifyOfCopies()
		if w.wait(10 * time.Second); historyReads.Load() != 1 {
			w.Errorf("the history was read %d times while the table only waited", historyReads.Load())
		}
		w.settle().healed()
	})
	for name, table := range map[string]spec{"a filter": {KeepOneIn: 2}, "partial upsert": {Upsert: "PARTIAL"}, "dedup": {Dedup: true}} {
		withCommits(t, "only a person reloads a short copy under "+name, table, func(w *world) {
			w.BuildShortCopy(0, 0)
			w.alertOfCopies().refused(policy.ReplayUnproven).sent()
			plan := w.planOfHeal(policy.Request{})
			if !strings.Contains(strings.Join(plan.Warnings, " "), "Not proved") {
				w.Errorf("%+v", plan)
			}
			w.confirmPlan(plan).healed().sent(reloadFirst)
		})
	}
}

func TestACureOfCopiesThatFails(t *testing.T) {
	faults := map[string]func(*pinottest.Table){
		reloadFirst: func(t *pinottest.Table) { t.BuildShortCopy(0, 0) },
		resetFirst:  func(t *pinottest.Table) { t.FailDownload(0, 0, 0) },
		uploadFirst: func(t *pinottest.Table) { t.LoseUpload(0, 0) },
	}
	for call, strike := range faults {
		withCommits(t, "is sent once, and costs a stall's repair nothing", spec{}, func(w *world) {
			strike(w.Table)
			w.BreakDeepStore(true)
			w.alertOfCopies().ends(journal.Failed, policy.NoCureLeft).sent(call)
			w.alertOfCopies().refused(policy.Cooldown).sent(call)
			w.BreakDeepStore(false)
			w.TakeOffline(0, 0, 1)
			w.alert().healed().sent(call, validation)
			if attempts := w.latest().Attempts; len(attempts) != 1 {
				w.Errorf("the stall's incident has %+v", attempts)
			}
			w.wait(15*time.Minute).alertOfCopies().healed().sent(call, validation, call)
		})
	}
}

func TestAnIncidentAboutCopiesEnds(t *testing.T) {
	withCommits(t, "only once they are seen to be whole", spec{}, func(w *world) {
		w.CommitShortCopy(0, 0)
		w.alertOfCopies().refused(policy.CopiesDiffer)
		if !w.wait(time.Hour).latest().Open() {
			w.Fatal("it was closed while the replicas differ")
		}
		w.DeleteSegment(0, 0)
		if i := w.wait(10 * time.Minute).latest(); i.Open() || !i.Recovered {
			w.Errorf("%+v", i)
		}
	})
}

func TestHealLooksAtTheCopies(t *testing.T) {
	withCommits(t, "of a table that is well", spec{}, func(w *world) {
		if plan := w.planOfHeal(policy.Request{}); !plan.Copies || len(plan.Actions) > 0 || plan.Refusal != "" {
			w.Errorf("%+v", plan)
		}
	})
	withCommits(t, "and takes only what was confirmed", spec{}, func(w *world) {
		w.FailDownload(0, 0, 0)
		plan := w.planOfHeal(policy.Request{})
		w.FailDownload(0, 2, 1)
		w.confirmPlan(plan).refused(policy.NotApplicable).sent(resetFirst)
	})
	withCommits(t, "and keeps to a remedy that is named", spec{}, func(w *world) {
		w.FailDownload(0, 2, 0)
		w.LoseUpload(0, 0)
		if plan := w.planOfHeal(policy.Request{Remedy: config.Upload}); len(plan.Calls) != 1 || !strings.Contains(plan.Calls[0], uploadFirst) {
			w.Errorf("%+v", plan)
		}
	})
	withCommits(t, "and gives no all-clear beside a fault that it cannot cure", spec{}, func(w *world) {
		w.LeaveUnloaded(0, 0)
		if plan := w.planOfHeal(policy.Request{}); plan.Refusal != policy.NoSafeCure || !strings.Contains(plan.Detail, "is not loaded on Server_pinot-0") {
			w.Errorf("%+v", plan)
		}
	})
}
