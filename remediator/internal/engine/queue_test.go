package engine_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// repeatEvery is how often the shipped route of Alertmanager repeats a notification.
const repeatEvery = 135 * time.Second

func (w *world) isHealed(table string) bool {
	incidents := w.process.Incidents(table)
	return len(incidents) > 0 && incidents[0].Outcome == journal.Healed
}

// keepFiring notifies of the tables until they are healed, as Alertmanager does. It returns the most repairs that ran at once.
func (w *world) keepFiring(d time.Duration, tables ...string) (widest int) {
	for passed := time.Duration(0); passed < d; passed += time.Second {
		if passed%repeatEvery == 0 {
			w.notify(slices.DeleteFunc(slices.Clone(tables), w.isHealed)...)
		}
		widest = max(widest, w.wait(time.Second).process.Status().Repairing)
	}
	return widest
}

var changedTable = regexp.MustCompile(`(?:/segments/|/tables/|tableName=|&name=)([a-z0-9]+)`)

// repaired lists the tables in the order of their first changes.
func (w *world) repaired() (tables []string) {
	for _, call := range w.cluster.Changes() {
		if table := changedTable.FindStringSubmatch(call)[1]; !slices.Contains(tables, table) {
			tables = append(tables, table)
		}
	}
	return tables
}

// countLooks counts the looks at the tables whose name has the prefix.
func (w *world) countLooks(prefix string) *atomic.Int64 {
	var looks atomic.Int64
	w.setNetwork(func(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
		if strings.HasPrefix(r.URL.Path, "/tables/"+prefix) && strings.HasSuffix(r.URL.Path, "/externalview") {
			looks.Add(1)
		}
		return deliver(), nil
	})
	return &looks
}

func withWidth(usual, afterStorm int) option {
	return func(w *world) {
		w.settings.MaxConcurrent = usual
		w.settings.MaxConcurrentAfterStorm = afterStorm
	}
}

func TestTheQueue(t *testing.T) {
	run(t, "a table that found no room needs no second notification", busy, func(w *world) {
		if widest := w.keepFiring(2*time.Minute, w.failMany(4)...); widest != 2 {
			w.Errorf("%d repairs at once", widest)
		}
		w.tally("map[healed:4]")
	})
	run(t, "the worst goes first", busy, func(w *world) {
		names := []string{"newer", "older", "stalled2", "down1", "down2", "expiring"}
		tables := w.addTables(names[:5])
		expiring := w.cluster.AddTable(spec{Name: "expiring", Rate: 10, Retention: 50 * time.Minute})
		tables[1].KillConsumers(0, 0)
		w.wait(time.Minute)
		tables[0].KillConsumers(0, 0)
		tables[2].KillConsumers(0, 0)
		tables[2].KillConsumers(1, 0)
		tables[3].TakeOffline(0)
		tables[4].TakeOffline(0)
		tables[4].TakeOffline(1)
		expiring.KillConsumers(0, 0)
		w.keepFiring(15*time.Minute, names...)
		if want := []string{"expiring", "down2", "down1", "stalled2", "older", "newer"}; !slices.Equal(w.repaired(), want) {
			w.Errorf("want %q, have %q", want, w.repaired())
		}
	}, withKafka, withWidth(1, 1))
	run(t, "repairs widen after a storm, and only then", busy, func(w *world) {
		if widest := w.keepFiring(15*time.Minute, w.failMany(30)...); widest != 6 {
			w.Errorf("%d repairs at once", widest)
		}
		w.tally("map[healed:30]")
		later := numbered("later", 4)
		for _, table := range w.addTables(later) {
			table.KillConsumers(0, 0)
		}
		if widest := w.keepFiring(2*time.Minute, later...); widest != 2 {
			w.Errorf("%d repairs at once, with the storm over", widest)
		}
	}, withWidth(2, 6))
	run(t, "a max_concurrent that is set is never passed", busy, func(w *world) {
		if widest := w.keepFiring(15*time.Minute, w.failMany(12)...); widest != 3 {
			w.Errorf("%d repairs at once", widest)
		}
		w.tally("map[healed:12]")
	}, withWidth(3, 3))
	run(t, "failures narrow it, and put the brake on again", busy, func(w *world) {
		names := w.failMany(40)
		var commits atomic.Int64
		w.setNetwork(func(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, "/forceCommit") && commits.Add(1) > 7 {
				return okWith("{}"), nil
			}
			return deliver(), nil
		})
		widest := w.keepFiring(20*time.Minute, names...)
		if w.stormIsOn(true); widest != 8 || commits.Load() != 7+8 {
			w.Errorf("%d repairs at once, and %d commits", widest, commits.Load())
		}
	}, onlyCommits)
	run(t, "the width outlives a restart", busy, func(w *world) {
		names := w.failMany(40)
		w.keepFiring(10*time.Minute, names...)
		for w.process.Status().Repairing < 4 {
			w.wait(time.Second)
		}
		w.restart()
		if widest := w.wait(time.Minute).keepFiring(3*time.Minute, names...); widest < 8 {
			w.Errorf("%d repairs at once", widest)
		}
		w.tally("map[healed:40]")
	})
	run(t, "a silence empties it", busy, func(w *world) {
		w.keepFiring(7*time.Minute, w.failMany(6)...)
		w.wait(time.Hour).sent().tally("map[refusedstorm:6]")
	})
	run(t, "a hold stops it", busy, func(w *world) {
		w.keepFiring(9*time.Minute+30*time.Second, w.failMany(6)...)
		w.hold()
		w.wait(2 * time.Minute).sent().tally("map[refusedon_hold:6]")
	})
	run(t, "a table is judged as it is when its turn comes", busy, func(w *world) {
		names := append(w.failMany(5), "orders")
		w.KillConsumers(0, 0)
		w.keepFiring(10*time.Minute-time.Second, names...)
		w.Pause(pinot.ReasonAdministrative, byAPerson)
		w.wait(2 * time.Minute).tally("map[healed:5 refusedpaused_by_others:1]")
	})
	run(t, "a stop during the look leaves the decision to the next start", busy, func(w *world) {
		w.KillConsumers(0, 0)
		w.once("/sql", func(func() *http.Response) (*http.Response, error) {
			go w.process.terminate()
			time.Sleep(time.Second)
			return nil, errLost
		})
		w.notify("orders")
		w.wait(time.Minute).ends(journal.Observing, "").restart()
		w.settle().healed()
	})
	run(t, "a dry run has no queue, and records every plan after a storm", busy, func(w *world) {
		w.keepFiring(12*time.Minute, w.failMany(6)...)
		w.sent().tally("map[dry_run:6]")
	}, func(w *world) { w.options.DryRun = true })
}
