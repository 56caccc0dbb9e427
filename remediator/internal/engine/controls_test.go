package engine_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// untilWatched is how long the looks between two attempts may need to see a dead thread.
const untilWatched = 90 * time.Second

// tables takes "" for all.
func (w *world) tables(pattern string) config.Tables {
	if pattern == "" {
		return config.Tables{}
	}
	tables, err := config.ParseTables(pattern)
	w.must(err)
	return tables
}

// tryHold takes 0 for a hold with no expiry.
func (w *world) tryHold(pattern, owner string, length time.Duration) error {
	hold := policy.Hold{Since: time.Now(), Tables: w.tables(pattern), Owner: owner}
	if length > 0 {
		hold.Expires = hold.Since.Add(length)
	}
	_, err := w.process.Hold(w.Context(), hold)
	return err
}

func (w *world) toldOfControl(want string) *world {
	w.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.ContainsFunc(w.controls, func(text string) bool { return strings.Contains(text, want) }) {
		w.Errorf("no %q in %q", want, w.controls)
	}
	return w
}

func (w *world) releaseStorm() *world {
	_, err := w.process.ReleaseStorm("")
	w.must(err)
	return w
}

func TestHolds(t *testing.T) {
	run(t, "of a pattern cover whole names only", busy, func(w *world) {
		w.addTables([]string{"ord"})
		w.must(w.tryHold("ord", "", 0))
		w.failAgain().healed().ack()
		w.must(w.tryHold("ord.*", "", 0))
		w.failAgain().refused(policy.OnHold).says("release 'ord.*'")
	})
	run(t, "stop the backfill of their tables only", busy, func(w *world) {
		w.must(w.tryHold("orders_REALTIME", "", 0))
		if w.process.CopyObjection("orders") == "" || w.process.CopyObjection("clicks") != "" {
			w.Error("the wrong table's copy is stopped")
		}
	})
	run(t, "expire, also across a restart, and say so", busy, func(w *world) {
		w.must(w.tryHold("orders", "payments", time.Hour))
		w.failAgain().refused(policy.OnHold).says("by payments")
		w.wait(58 * time.Minute).alert().refused(policy.OnHold)
		w.wait(time.Second).toldOfControl("The hold has expired").alert().healed()
		if status := w.process.Status(); len(status.Holds) > 0 || status.Controls[0].Kind != journal.HoldExpiredControl {
			w.Errorf("%+v", status)
		}
	})
	run(t, "expire while the remediator is down", busy, func(w *world) {
		w.must(w.tryHold("", "", time.Minute))
		w.process.terminate()
		time.Sleep(time.Hour)
		w.failAgain().healed().toldOfControl("The hold has expired")
	})
	run(t, "are not shortened by another owner's", busy, func(w *world) {
		w.must(w.tryHold("", "platform", 0))
		w.must(w.tryHold("", "payments", time.Minute))
		w.wait(time.Hour).failAgain().refused(policy.OnHold).says("by platform")
		w.toldOfControl("Repairs stay on hold for all tables")
		w.must(w.tryHold("", "platform", time.Minute))
		w.wait(2 * time.Minute).alert().healed()
	})
	run(t, "take the safer side when the journal fails", busy, func(w *world) {
		w.must(w.tryHold("orders", "platform", 0))
		w.disk.fill(true)
		_, releaseErr := w.process.Release(w.tables("orders"), "")
		shortenErr := w.tryHold("orders", "platform", time.Minute)
		holdErr := w.tryHold("", "", 0)
		w.disk.fill(false)
		status := w.wait(time.Hour).process.Status()
		if releaseErr == nil || shortenErr == nil || holdErr == nil || len(status.Holds) != 2 || len(status.Controls) != 1 {
			w.Errorf("%v; %v; %v; %+v", releaseErr, shortenErr, holdErr, status)
		}
	})
	run(t, "are bounded, but all tables can always be held", busy, func(w *world) {
		for _, owner := range numbered("owner", 200) {
			w.must(w.tryHold("orders", owner, 0))
		}
		if err := w.tryHold("orders", "one more", 0); !errors.Is(err, status.ErrRefused) {
			w.Error(err)
		}
		if controls := w.hold().process.Status().Controls; len(controls) != 100 {
			w.Errorf("%d records", len(controls))
		}
	})
}

func TestEndingAStorm(t *testing.T) {
	raise := func(w *world) {
		w.notify(w.failMany(6)...)
		w.settle().stormIsOn(true)
	}
	run(t, "starts one table, and then the rest", busy, func(w *world) {
		raise(w)
		w.releaseStorm().stormIsOn(false)
		for len(w.cluster.Changes()) == 0 {
			w.wait(time.Second)
		}
		w.tally("map[refusedstorm:5 repairing:1]")
		w.wait(2 * time.Minute).tally("map[healed:6]")
	})
	run(t, "its stalls make no new storm, also after a restart, but new ones do", busy, func(w *world) {
		raise(w)
		w.releaseStorm().wait(2 * time.Minute).failAgain().stormIsOn(false).healed()
		others := numbered("other", 4)
		for _, table := range w.addTables(others) {
			table.KillConsumers(0, 0)
		}
		w.notify(others...)
		w.settle().stormIsOn(true)
	})
	run(t, "it comes back if the first repair fails", busy, func(w *world) {
		raise(w)
		w.setNetwork(ignoring("/forceCommit"))
		w.releaseStorm().settle().settle().stormIsOn(true).tally("map[failedremedy_not_allowed:1 refusedstorm:5]")
	}, onlyCommits)
	run(t, "not if the journal fails", busy, func(w *world) {
		raise(w)
		w.disk.fill(true)
		if _, err := w.process.ReleaseStorm(""); err == nil {
			w.Error("no error")
		}
		w.disk.fill(false)
		w.settle().stormIsOn(true).sent()
	})
	run(t, "by a higher storm_tables", busy, func(w *world) {
		raise(w)
		w.reload(func(w *world) { w.settings.StormTables = 6 })
		w.process.Refresh(w.Context())
		w.stormIsOn(true).reload(func(w *world) { w.settings.StormTables = 7 })
		w.process.Refresh(w.Context())
		w.stormIsOn(false).toldOfControl("With the new storm_tables").wait(3 * time.Minute).tally("map[healed:6]")
	})
	run(t, "by a shorter storm_window, at a restart", busy, func(w *world) {
		raise(w)
		w.process.terminate()
		w.reload(func(w *world) { w.settings.StormWindow = model.Duration(2 * time.Minute) })
		w.start()
		w.stormIsOn(true).wait(time.Minute).stormIsOn(false)
	})
}

func TestADryRunUnderABrake(t *testing.T) {
	dry := func(w *world) { w.options.DryRun = true }
	hasPlan := func(w *world, i journal.Incident) {
		w.Helper()
		if !i.Rehearsed || len(i.Actions) != 2 || !strings.Contains(i.Account(), standDown0) || len(i.Attempts[len(i.Attempts)-1].Actions) != 2 {
			w.Errorf("no plan: %+v", i)
		}
	}
	run(t, "records the plan of each table of a storm, and looks no more for it", busy, func(w *world) {
		w.KillConsumers(0, 0)
		w.notify(append(w.failMany(5), "orders")...)
		w.settle().sent().refusesUnseen(policy.Storm)
		for _, i := range w.process.Incidents("") {
			hasPlan(w, i)
		}
	}, dry)
	run(t, "records the plan under a hold", busy, func(w *world) {
		w.hold().failAgain().refusesUnseen(policy.OnHold)
		hasPlan(w, w.latest())
	}, dry)
	run(t, "plans nothing that a guard or the config forbids", spec{Rate: 100, Upsert: "PARTIAL"}, func(w *world) {
		w.hold().TakeOffline(0)
		if i := w.alert().refused(policy.OrderSensitive).latest(); len(i.Actions) > 0 {
			w.Errorf("%+v", i)
		}
	}, dry)
}

func TestTheCooldownIsAPartitionsOwn(t *testing.T) {
	run(t, "another's first fault is repaired, and its second is not", unreplicated, func(w *world) {
		w.failAgain().healed().restart()
		w.KillConsumers(1, 1)
		w.alert().healed().sent(reset0, reset1).KillConsumers(1, 1)
		w.alert().refused(policy.Cooldown).says("Partition 1 had a repair")
	}, vouching)
	run(t, "also in an incident that waits for the first one's cooldown, which still holds", unreplicated, func(w *world) {
		w.failAgain().healed().failAgain().refusesUnseen(policy.Cooldown)
		w.KillConsumers(1, 1)
		w.wait(untilWatched).alert().refused(policy.Cooldown).says("Partition 0 had a repair").sent(reset0, reset1)
	}, vouching)
	run(t, "a validation counts for each partition that it cured", spec{Rate: 100, Partitions: 3}, func(w *world) {
		w.TakeOffline(0)
		w.TakeOffline(1)
		w.alert().healed().sent(validation).KillConsumers(1, 0)
		w.alert().refused(policy.Cooldown).KillConsumers(2, 1)
		w.wait(untilWatched).alert().sent(validation, standDown1, "/forceCommit?segments=orders__2__")
	})
	run(t, "an attempt of an earlier release counts for every partition", busy, func(w *world) {
		w.failAgain().healed().process.terminate()
		w.disk.brakes.PastRepairs["orders"][0].Partitions = nil
		w.start()
		w.KillConsumers(1, 1)
		w.alert().refused(policy.Cooldown)
	})
}
