package engine_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func numbered(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

func (w *world) addTables(names []string) (tables []*pinottest.Table) {
	for _, name := range names {
		tables = append(tables, w.cluster.AddTable(spec{Name: name, Rate: 10}))
	}
	w.wait(time.Minute)
	return tables
}

func (w *world) stormIsOn(want bool) *world {
	w.Helper()
	if on := !w.process.Status().StormUntil.IsZero(); on != want {
		w.Fatalf("the storm brake is on: %v", on)
	}
	return w
}

// meddleWith runs handle for each request about a table whose name has the prefix. If that returns nil, the request is delivered.
func (w *world) meddleWith(prefix string, handle func() *http.Response) {
	w.setNetwork(func(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
		if strings.Contains(r.URL.Path, "/"+prefix) {
			if reply := handle(); reply != nil {
				return reply, nil
			}
		}
		return deliver(), nil
	})
}

func serverError() *http.Response { return replyOf(http.StatusInternalServerError) }

func slowly() *http.Response {
	time.Sleep(time.Second)
	return nil
}

func TestWhatCountsTowardsAStorm(t *testing.T) {
	others := numbered("other", 5)
	isNoStorm := func(w *world) {
		w.Helper()
		w.KillConsumers(0, 0)
		w.notify(append(slices.Clone(others), "orders")...)
		w.settle().stormIsOn(false).healed().sent(standDown0, forceCommit)
	}
	run(t, "not names that Pinot does not have", busy, isNoStorm)
	run(t, "not such names when their reads fail", busy, func(w *world) {
		w.meddleWith("other", serverError)
		isNoStorm(w)
	})
	run(t, "not tables that consume", busy, func(w *world) {
		w.addTables(others)
		isNoStorm(w)
	})
	run(t, "not tables that a person has paused", busy, func(w *world) {
		for _, table := range w.addTables(others) {
			table.Pause(pinot.ReasonAdministrative, byAPerson)
		}
		isNoStorm(w)
	})
	run(t, "not alerts of lag", busy, func(w *world) {
		for _, name := range w.failMany(5) {
			w.must(w.process.Notify([]engine.Alert{{Table: name, Freshness: true}}))
		}
		w.KillConsumers(0, 0)
		w.alert().stormIsOn(false).healed()
	})
	run(t, "tables that cannot be read", busy, func(w *world) {
		w.addTables(others)
		w.wait(10*time.Minute).meddleWith("other", serverError)
		w.KillConsumers(0, 0)
		w.notify(append(slices.Clone(others), "orders")...)
		w.settle().stormIsOn(true).sent()
	})
	run(t, "stalls that take longer to see than the first", busy, func(w *world) {
		for _, table := range w.addTables(others) {
			table.KillConsumers(0, 0)
		}
		w.meddleWith("other", slowly)
		w.KillConsumers(0, 0)
		w.notify(append(slices.Clone(others), "orders")...)
		w.settle().sent().tally("map[refusedstorm:6]")
	})
	run(t, "stalls from before a restart", busy, func(w *world) {
		names := w.failMany(5)
		w.notify(names[:2]...)
		w.settle().notify(names[2:4]...)
		w.settle().stormIsOn(false).restart()
		w.notify(names[4])
		w.settle().stormIsOn(true).tally("map[healed:4 refusedstorm:1]")
	})
	run(t, "not stalls that are a window apart", busy, func(w *world) {
		for _, name := range w.failMany(6) {
			w.notify(name)
			w.wait(150 * time.Second).stormIsOn(false)
		}
		w.tally("map[healed:6]")
	})
	run(t, "a repair that waited for false alarms looks again", busy, func(w *world) {
		w.addTables(others)
		w.meddleWith("other", slowly)
		w.KillConsumers(0, 0)
		w.notify(append(slices.Clone(others), "orders")...)
		w.wait(30*time.Second).sent().Pause(pinot.ReasonAdministrative, byAPerson)
		w.settle().refused(policy.PausedByOthers).sent()
	})
}

func TestOpenIncidentsAreBounded(t *testing.T) {
	run(t, "a flood of names leaves room for every real table", busy, func(w *world) {
		w.meddleWith("nobody", slowly)
		w.KillConsumers(0, 0)
		var alerts []engine.Alert
		for _, name := range append(numbered("nobody", 20000), "orders") {
			alerts = append(alerts, engine.Alert{Table: name})
		}
		if err := w.process.Notify(alerts); !errors.Is(err, engine.ErrTooManyNames) {
			w.Errorf("the sender was told %v", err)
		}
		if opened := len(w.process.Incidents("")); opened != 1001 {
			w.Errorf("%d incidents", opened)
		}
		w.settle().healed()
		if slices.ContainsFunc(w.process.Incidents(""), journal.Incident.Open) {
			w.Error("an incident is still open")
		}
		w.notify("nobody19999")
	})
}

func TestWhichNoticesAreAStorms(t *testing.T) {
	inStorm := func(w *world, want, others int) {
		w.Helper()
		notices, _ := w.told()
		if len(w.openInStorm) != want || len(notices) != want+others {
			w.Fatalf("%d notices, of which these are a storm's: %v", len(notices), w.openInStorm)
		}
	}
	run(t, "all of its tables', to the end and across a restart, and no later one", busy, func(w *world) {
		names := w.failMany(6)
		w.keepFiring(5*time.Minute, names...)
		inStorm(w, 6, 0)
		w.restart()
		w.keepFiring(8*time.Minute, names...)
		inStorm(w, 12, 0)
		if want := []int{5, 4, 3, 2, 1, 0}; !slices.Equal(w.openInStorm[6:], want) {
			w.Errorf("open incidents: %v", w.openInStorm)
		}
		w.failAgain().healed()
		inStorm(w, 12, 1)
	})
	run(t, "not that of a repair that a person asks for", busy, func(w *world) {
		w.KillConsumers(0, 0)
		w.notify(append(w.failMany(5), "orders")...)
		w.settle().heal(policy.Request{}).healed()
		inStorm(w, 6, 1)
	})
}
