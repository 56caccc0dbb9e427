package engine_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

func loseReply(deliver func() *http.Response) (*http.Response, error) {
	_ = deliver().Body.Close()
	return nil, errLost
}

func unreachable(*http.Request, func() *http.Response) (*http.Response, error) { return nil, errLost }

func (w *world) pausedWith(comment string) *world {
	w.Helper()
	if paused, got := w.Paused(); !paused || !strings.Contains(got, comment) {
		w.Fatalf("want a pause with %q, have %v %q", comment, paused, got)
	}
	return w
}

func cycle(t *testing.T, name string, story func(*world)) {
	run(t, name, spec{Rate: 100, CommitTime: 30 * time.Second}, func(w *world) {
		w.TakeOffline(0)
		story(w)
	}, onlyCycle)
}

// killAtPause leaves the remediator dead, with its pause on the table.
func (w *world) killAtPause() *world {
	w.after(pause, w.kill)
	w.notify("orders")
	return w.wait(time.Minute).pausedWith("installation=test")
}

func TestTheTableEndsUpRunning(t *testing.T) {
	for _, call := range []string{pause, resume} {
		cycle(t, "the reply to "+call[1:]+" is lost", func(w *world) {
			w.once(call, loseReply)
			w.alert().healed().sent(pause, resume)
		})
	}
	cycle(t, "the resume is lost", func(w *world) {
		w.once(resume, func(func() *http.Response) (*http.Response, error) { return replyOf(http.StatusBadGateway), nil })
		w.alert().healed().sent(pause, resume)
	})
	cycle(t, "500 with the flag already set", func(w *world) {
		w.once(pause, func(deliver func() *http.Response) (*http.Response, error) {
			return replyOf(http.StatusInternalServerError), deliver().Body.Close()
		})
		w.alert().healed().sent(pause, resume)
	})
	for _, delay := range []time.Duration{20 * time.Second, 30 * time.Minute} {
		cycle(t, "the pause times out, and lands after "+delay.String(), func(w *world) {
			w.once(pause, func(deliver func() *http.Response) (*http.Response, error) {
				time.AfterFunc(delay, func() { _ = deliver().Body.Close() })
				return replyOf(http.StatusGatewayTimeout), nil
			})
			w.alert().wait(time.Hour).healed()
		})
	}
	cycle(t, "the controller is down for an hour", func(w *world) {
		w.after(pause, func() { w.setNetwork(unreachable) })
		w.notify("orders")
		if _, trouble := w.wait(time.Hour).told(); !strings.Contains(trouble, "POST /tables/orders/resumeConsumption") {
			w.Errorf("nobody was told how to resume: %q", trouble)
		}
		w.setNetwork(nil)
		w.settle().healed().sent(pause, resume)
	})
	cycle(t, "the drain does not end", func(w *world) {
		w.after(pause, func() { w.Freeze(1) })
		w.notify("orders")
		w.wait(3*time.Minute).pausedWith("pinot-guard").wait(time.Minute).running().settle().ends(journal.Failed, "").sent(pause, resume)
	})
	cycle(t, "a late commit leaves a partition with no successor", func(w *world) {
		w.after(resume, func() { w.Seal(1) })
		w.alert().healed().sent(pause, resume, resume)
	})
	cycle(t, "SIGTERM resumes first", func(w *world) {
		w.notify("orders")
		w.wait(25 * time.Second).pausedWith("pinot-guard").process.terminate()
		w.running().start()
		w.settle().healed().sent(pause, resume)
	})
	cycle(t, "SIGKILL, and a restart with the gates closed", func(w *world) {
		w.killAtPause().options.AutoRemediate = false
		w.restart()
		w.settle().healed().sent(pause, resume)
	})
	cycle(t, "SIGKILL, and the journal is lost", func(w *world) {
		w.killAtPause().disk.wipe()
		w.restart()
		w.wait(2*time.Minute).pausedWith("pinot-guard").wait(2*time.Minute).settle().healed().sent(pause, resume)
	})
	cycle(t, "the disk fills during the pause", func(w *world) {
		w.after(pause, func() { w.disk.fill(true) })
		w.alert().healed().sent(pause, resume)
	})
}

func TestOthersPausesStay(t *testing.T) {
	cycle(t, "a person takes ours over", func(w *world) {
		w.after(pause, func() { time.AfterFunc(5*time.Second, func() { w.Pause(pinot.ReasonAdministrative, "mine now") }) })
		w.alert().ends(journal.Failed, "").wait(time.Hour).pausedWith("mine now").sent(pause)
	})
	cycle(t, "a person takes ours over while we are down", func(w *world) {
		w.killAtPause().Pause(pinot.ReasonAdministrative, "mine now")
		w.restart()
		w.wait(time.Hour).pausedWith("mine now").sent(pause)
	})
	cycle(t, "a person pauses after our last look", func(w *world) {
		w.after("/sql", func() { w.Pause(pinot.ReasonAdministrative, "mine") })
		w.alert().wait(time.Hour).pausedWith("mine").sent()
	})
	cycle(t, "the pause is another installation's", func(w *world) {
		w.killAtPause().disk.wipe()
		w.options.Installation = "other"
		w.restart()
		if w.wait(time.Hour).pausedWith("installation=test"); len(w.cluster.Changes()) != 1 {
			w.Error(w.cluster.Changes())
		}
	})
}

func TestASecondResumeIsGuarded(t *testing.T) {
	run(t, "none is sent if we never paused", busy, func(w *world) {
		w.Seal(0)
		w.once(pause, func(func() *http.Response) (*http.Response, error) {
			w.kill()
			return nil, errLost
		})
		w.notify("orders")
		w.wait(time.Minute).options.DryRun = true
		w.restart()
		w.settle().ends(journal.Failed, "").sent()
	}, onlyCycle)
	run(t, "none replays what the guards protect", busy, func(w *world) {
		w.Seal(0)
		w.after(resume, func() {
			w.Seal(0)
			w.TakeOffline(1)
			w.DeleteRecords(1, w.Records(1).Start+1)
		})
		w.alert().sent(pause, resume)
	}, onlyCycle, withKafka)
}

func TestPausesWithNoComment(t *testing.T) {
	options := []option{onlyCycle, onOldPinot, func(w *world) { w.settings.PauseWithoutComment = true }}
	run(t, "ours is lifted however late the restart", busy, func(w *world) {
		w.TakeOffline(0)
		w.after(pause, w.kill)
		w.notify("orders")
		w.wait(24 * time.Hour).restart()
		w.settle().running().sent(pause, resume)
	}, options...)
	run(t, "one that may be a person's, after our resume, is reported and left", busy, func(w *world) {
		w.TakeOffline(0)
		w.after(resume, w.kill)
		w.notify("orders")
		w.wait(24*time.Hour).Pause(pinot.ReasonAdministrative, "mine")
		w.restart()
		if _, trouble := w.settle().pausedWith("mine").sent(pause, resume).told(); !strings.Contains(trouble, "keeps no comment") {
			w.Errorf("told %q", trouble)
		}
	}, options...)
}

func TestSIGKILLAtEveryRequest(t *testing.T) {
	for name, options := range map[string][]option{"validation": nil, "cycle": {onlyCycle}} {
		for n, reached := int64(1), true; reached; n++ {
			run(t, name, busy, func(w *world) {
				w.TakeOffline(0)
				var count atomic.Int64
				w.setNetwork(func(_ *http.Request, deliver func() *http.Response) (*http.Response, error) {
					if count.Add(1) == n {
						w.kill()
					}
					return deliver(), nil
				})
				w.notify("orders")
				reached = w.wait(2 * time.Minute).process.killed.Load()
				w.setNetwork(nil)
				w.restart()
				// Killed between the intent and the call, it has done nothing, and waits for the next notification.
				if w.settle().running(); len(w.cluster.Changes()) == 0 {
					w.ends(journal.Failed, "").wait(20 * time.Minute).alert()
				}
				if w.healed(); name == "cycle" {
					w.sent(pause, resume)
				} else {
					w.sent(validation)
				}
			}, options...)
		}
	}
}

func TestAJournalThatCannotBeWritten(t *testing.T) {
	cycle(t, "takes no notification", func(w *world) {
		w.disk.fill(true)
		err := w.process.Notify([]engine.Alert{{Table: "orders"}})
		if _, trouble := w.wait(time.Hour).told(); err == nil || len(w.process.Incidents("")) > 0 || w.process.Status().JournalWritable || !strings.Contains(trouble, "no space") {
			w.Fatalf("%v; %+v; %q", err, w.process.Incidents(""), trouble)
		}
		w.disk.fill(false)
		w.alert().healed().sent(pause, resume)
	})
	run(t, "leaves nothing behind when the history is full", busy, func(w *world) {
		w.alert().wait(time.Hour).disk.fill(true)
		for range 3 {
			_ = w.process.Notify([]engine.Alert{{Table: "orders"}})
		}
		w.disk.fill(false)
		w.TakeOffline(0)
		w.notify("orders")
		w.restart()
		if incidents := w.settle().healed().process.Incidents(""); len(incidents) != 1 {
			w.Errorf("%+v", incidents)
		}
	}, func(w *world) { w.settings.KeepIncidents = 1 })
	cycle(t, "starts no repair", func(w *world) {
		w.notify("orders")
		w.disk.fill(true)
		w.settle().ends(journal.Failed, "").sent().disk.fill(false)
		w.alert().healed()
	})
}
