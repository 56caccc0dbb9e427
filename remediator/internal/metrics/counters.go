// Package metrics has the remediator's own series.
package metrics

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

const prefix = "pinot_remediator_"

// Counters count what the remediator has done.
type Counters struct {
	outcomes, refusals, actions *prometheus.CounterVec
	timeToHeal                  prometheus.Histogram
	lastAction                  *prometheus.GaugeVec
}

// NewCounters returns counters at 0.
func NewCounters() *Counters {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	m := &Counters{
		outcomes: counter("outcomes_total", "Notifications and requests that were worked through, by outcome.", "outcome"),
		refusals: counter("refusals_total", "Refusals, by name.", "refusal"),
		actions:  counter("actions_total", "Actions taken, by whether they were proved to work: healed or failed.", "table", "remedy", "result"),
		timeToHeal: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: prefix + "time_to_heal_seconds", Help: "From the start of the stall to the proof.", Buckets: prometheus.ExponentialBuckets(15, 2, 9),
		}),
		lastAction: prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: prefix + "last_action_timestamp_seconds", Help: "When a remedy was last started on a table."}, []string{"table", "remedy"}),
	}
	// A counter that starts at 1 shows no increase.
	for _, outcome := range []journal.Outcome{journal.Healed, journal.Failed, journal.Refused, journal.DryRun, journal.NotStalled} {
		m.outcomes.WithLabelValues(string(outcome))
	}
	for _, refusal := range policy.Refusals() {
		m.refusals.WithLabelValues(string(refusal))
	}
	return m
}

// Concluded counts an attempt that has ended.
func (m *Counters) Concluded(i journal.Incident) {
	m.outcomes.WithLabelValues(string(i.Outcome)).Inc()
	if i.Refusal != "" {
		m.refusals.WithLabelValues(string(i.Refusal)).Inc()
	}
	if i.Outcome == journal.Healed && !i.HealedInPart() && i.Symptom() != policy.Copies {
		m.timeToHeal.Observe(i.Lasted(time.Now()).Seconds())
	}
}

var remedies = []config.Remedy{
	config.Reset, config.ForceCommit, config.Validate, config.Resume, config.PauseResume, config.FillPartition, config.Reopen, config.Skip,
	config.RestartServer, config.StandDown, config.Reload, config.Upload,
}

// Expect makes a table's counters long before its first repair, which may begin and end between two scrapes.
func (m *Counters) Expect(table string) {
	for _, remedy := range remedies {
		m.actions.WithLabelValues(table, string(remedy), string(journal.Healed))
		m.actions.WithLabelValues(table, string(remedy), string(journal.Failed))
	}
}

// ExpectOnly takes the tables that Pinot has now, and those that it had before, both in order.
func (m *Counters) ExpectOnly(tables, before []string) {
	for _, table := range tables {
		if _, wasKnown := slices.BinarySearch(before, table); !wasKnown {
			m.Expect(table)
		}
	}
	for _, table := range before {
		if _, isKnown := slices.BinarySearch(tables, table); !isKnown {
			m.actions.DeletePartialMatch(prometheus.Labels{"table": table})
			m.lastAction.DeletePartialMatch(prometheus.Labels{"table": table})
		}
	}
}

// Starting notes the time of an action.
func (m *Counters) Starting(table string, remedy config.Remedy) {
	m.lastAction.WithLabelValues(table, string(remedy)).SetToCurrentTime()
}

// Acted counts an action, by whether it was proved to work.
func (m *Counters) Acted(table string, remedy config.Remedy, healed bool) {
	result := journal.Failed
	if healed {
		result = journal.Healed
	}
	m.actions.WithLabelValues(table, string(remedy), string(result)).Inc()
}

// Register adds the counters to a registry.
func (m *Counters) Register(registry prometheus.Registerer) {
	registry.MustRegister(m.outcomes, m.refusals, m.actions, m.timeToHeal, m.lastAction)
}
