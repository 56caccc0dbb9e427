package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
)

const taskCall = "PUT /tables/orders_REALTIME with a patch"

func (w *world) perform(table string, do func() error) error {
	return w.process.Perform(w.Context(), table, "", "a backfill stream", []string{taskCall}, func(context.Context) error { return do() })
}

func TestAPersonsChangeObeysTheGates(t *testing.T) {
	for _, c := range []struct {
		name, table string
		prepare     func(*world)
		want        string
	}{
		{"dry run", "orders", func(w *world) {
			w.options.DryRun = true
			w.restart()
		}, "dry run"},
		{"no --auto-remediate", "orders", func(w *world) {
			w.options.AutoRemediate = false
			w.restart()
		}, "dry run"},
		{"the table filters", "excluded", func(*world) {}, "table filters"},
		{"a hold", "orders", func(w *world) { w.hold() }, "on hold"},
		{"lost rows", "orders", func(w *world) {
			w.reload(vouching)
			expireWhileDead(w)
			w.alert().lostRows()
		}, "Every repair of the table is stopped"},
		{"a repair under way", "orders", func(w *world) { w.notify("orders") }, status.ErrBusy.Error()},
		{"a full disk", "orders", func(w *world) { w.disk.fill(true) }, "no space left"},
	} {
		run(t, c.name, oneReplica, func(w *world) {
			c.prepare(w)
			err := w.perform(c.table, func() error { return errors.New("the change was made") })
			if w.settle(); err == nil || !strings.Contains(err.Error(), c.want) {
				w.Errorf("want %q, have %v", c.want, err)
			}
		})
	}
}

func TestAPersonsChangeIsRecorded(t *testing.T) {
	run(t, "before it is made", busy, func(w *world) {
		w.must(w.perform("orders", func() error {
			state, err := w.process.Load()
			if len(state.Incidents) != 1 || !slices.Equal(state.Incidents[0].Calls, []string{taskCall}) {
				w.Errorf("the journal has %+v", state.Incidents)
			}
			return err
		}))
		w.settle().restart()
		if w.ends(journal.Done, "").latest().Open() {
			w.Error("the incident is still open")
		}
	})
	run(t, "with its failure", busy, func(w *world) {
		if err := w.perform("orders", func() error { return errLost }); !errors.Is(err, errLost) {
			w.Error(err)
		}
		w.settle().ends(journal.Failed, "").says(errLost.Error())
	})
	run(t, "as cut short after a crash", busy, func(w *world) {
		w.must(w.perform("orders", func() error {
			w.kill()
			return nil
		}))
		w.restart()
		w.settle().ends(journal.Failed, "").says("run the command again").sent()
	})
	run(t, "in an open incident, which keeps its outcome", spec{Rate: 100, Upsert: "PARTIAL"}, func(w *world) {
		w.TakeOffline(0)
		w.must(w.alert().perform("orders", func() error { return nil }))
		incident := w.settle().refused(policy.OrderSensitive).latest()
		if !incident.Open() || !strings.Contains(fmt.Sprint(incident.Timeline), taskCall) {
			w.Errorf("%+v", incident)
		}
	})
}
