package engine_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

func (w *world) lostRows() *world {
	w.Helper()
	return w.ends(journal.Failed, policy.RowsLost)
}

// shortfallMetric returns the series of pinot_remediator_shortfall_rows, as a scrape has them.
func (w *world) shortfallMetric() string {
	registry := prometheus.NewRegistry()
	w.process.register(registry)
	families, err := registry.Gather()
	w.must(err)
	var text strings.Builder
	for _, family := range families {
		if family.GetName() == "pinot_remediator_shortfall_rows" {
			_, err := expfmt.MetricFamilyToText(&text, family)
			w.must(err)
		}
	}
	return text.String()
}

// A user has vouched for the stream, and without Kafka access nothing shows these losses beforehand.
func TestACureThatLosesRowsIsNotHealed(t *testing.T) {
	run(t, "a hung replica whose first records have expired", spec{Rate: 100, Partitions: 3, Replicas: 1}, func(w *world) {
		w.Freeze(0)
		w.wait(10*time.Minute).DeleteRecords(0, 30_000)
		notices, _ := w.alert().lostRows().sent(reset0).says("held 6000 rows", "held 0 of them").told()
		if len(notices) != 1 || notices[0].Refusal != policy.RowsLost {
			w.Errorf("notices: %+v", notices)
		}
	}, vouching)
	run(t, "new rows make up the number", oneReplica, func(w *world) {
		dieThenRemakeTopic(w)
		w.alert().lostRows().sent(reset0).says("held 6000 rows", "held 0 of them")
	}, vouching)
	run(t, "a rewind that a filter hides", oneFilteredReplica, func(w *world) {
		rewindThenDie(w)
		w.alert().lostRows().sent(reset0).says("held 900 rows")
	}, vouching)
	run(t, "the broker fails while a committed segment is given time to load", spec{Rate: 100, Partitions: 1, Replicas: 1, FlushRows: 6500}, func(w *world) {
		dieThenRemakeTopic(w)
		w.after("/reset", func() {
			time.AfterFunc(time.Minute, func() { w.answering("/sql", http.StatusInternalServerError) })
		})
		w.alert().lostRows().says("held 6000 rows")
	}, vouching)
	run(t, "the second dead replica keeps its copy", twoReplicas, func(w *world) {
		expireWhileDead(w)
		if gone := w.alert().lostRows().sent(reset0).audit().Gone; len(gone) > 0 {
			w.Errorf("gone: %v", gone)
		}
	}, vouching)
	run(t, "the remediator is killed after the reset", oneReplica, func(w *world) {
		expireWhileDead(w)
		w.after("/reset", w.kill)
		w.notify("orders")
		w.wait(5 * time.Minute).restart()
		w.settle().lostRows().sent(reset0).says("held 6000 rows")
	}, vouching)
}

func TestRowsThatCannotBeCountedProveNoCure(t *testing.T) {
	run(t, "the broker stays down", twoReplicas, func(w *world) {
		w.KillConsumers(0)
		w.after("/reset", func() { w.answering("/sql", http.StatusInternalServerError) })
		w.alert().ends(journal.Failed, "").says("could not be counted").sent(reset0)
	}, vouching)
	run(t, "the broker is back in a minute", oneReplica, func(w *world) {
		w.KillConsumers(0)
		w.after("/reset", func() {
			w.answering("/sql", http.StatusInternalServerError)
			time.AfterFunc(time.Minute, func() { w.setNetwork(nil) })
		})
		if proof := w.alert().healed().latest().Proof; !strings.Contains(proof, "still hold the 6000 rows") {
			w.Error(proof)
		}
	}, vouching)
}

func TestRepairsAreRefusedAfterLostRows(t *testing.T) {
	run(t, "until a person acknowledges the table", spec{Rate: 100, Replicas: 1}, func(w *world) {
		expireWhileDead(w)
		w.alert().lostRows().wait(2 * time.Hour).restart()
		w.alert().lostRows() // that it consumes does not end the incident

		const series = `pinot_remediator_shortfall_rows{partition="0",segment="orders__0__0__20260101T0000Z",table="orders",when=`
		if metric := w.shortfallMetric(); !strings.Contains(metric, series+`"before"} 6000`) || !strings.Contains(metric, series+`"after"} 0`) {
			w.Error(metric)
		}
		w.TakeOffline(1)
		w.alert().refused(policy.RowsLost).says("pinot-remediator ack").sent(reset0)
		w.planIsRefused(policy.Request{}, policy.RowsLost)
		w.planIsRefused(policy.Request{AcceptLoss: true}, policy.RowsLost)

		w.ack().restart()
		if metric := w.alert().healed().sent(reset0, validation).shortfallMetric(); metric != "" {
			w.Error(metric)
		}
	}, vouching)
	run(t, "and other tables are still repaired", oneReplica, func(w *world) {
		expireWhileDead(w)
		w.notify(w.alert().lostRows().failMany(1)...)
		w.settle().tally("map[failedrows_lost:1 healed:1]")
	}, vouching)
}
