package policy

import (
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// A Forecast is what the remediator would do, unattended, about one kind of fault.
type Forecast struct {
	SupposedFault
	// Remedies is the cure, in order. Beside a refusal, it is what follows once that brake has passed.
	Remedies []config.Remedy `json:"remedies,omitempty"`
	// Provided is what is checked only when the fault has come.
	Provided string `json:"provided,omitempty"`
	Objection
}

const (
	providedSafe = "every other table on the server has a current replica elsewhere, and the server catches up before it takes queries"
	providedSeen = "Pinot has a partition with a higher number, since without Kafka access a new one goes unseen"
	providedFit  = "Pinot is 1.5 or later, and the topics can hold the gap until it is copied"
)

// Foresee decides a case that has a supposed fault.
func Foresee(c Case, s SupposedFault) Forecast {
	forecast := Forecast{SupposedFault: s}
	if _, wouldRestart := ToSurvey(c); wouldRestart {
		forecast.Remedies = []config.Remedy{config.RestartServer}
		forecast.Provided = providedSafe
		return forecast
	}
	var plan []Action
	plan, forecast.Objection = Plan(c)
	if forecast.Refusal.Passes() {
		plan = PlanPastBrakes(c)
	}
	for _, action := range plan {
		forecast.Remedies = append(forecast.Remedies, action.Remedy)
	}
	forecast.Remedies = slices.Compact(forecast.Remedies)
	if s.Cause == health.PartitionMissing && c.Topics == nil && len(plan) > 0 {
		forecast.Provided = providedSeen
	}
	return forecast
}

// ForeseeUnseen is for a fault that would raise no alert. Where nothing says how far the stream goes, a replica that stands still looks idle.
func ForeseeUnseen(look *facts.Look, s SupposedFault, p health.Partition, isNeverIdle bool) (_ Forecast, isUnseen bool) {
	_, kafkaShowsEnd := look.Held(p.ID)
	pinotShowsEnd := slices.ContainsFunc(p.Replicas, func(r health.Replica) bool { return r.Upstream != nil })
	looksIdle := s.Cause == health.ConsumerFrozen && !s.LivePeer && !kafkaShowsEnd && !pinotShowsEnd && !isNeverIdle
	if !looksIdle {
		return Forecast{}, false
	}
	why := health.NoStreamOffsets.Explain()
	return Forecast{SupposedFault: s, Objection: EvidenceIncomplete.because("It would go unseen: %s. %s", why.Summary, why.NextStep)}, true
}

// ForeseeTheRest is for the faults that no remedy of a table's own cures.
func ForeseeTheRest(c Case) []Forecast {
	var forecasts []Forecast
	for _, cause := range health.Causes() {
		forecast := Forecast{SupposedFault: SupposedFault{Cause: cause}}
		_, curable := cures[cause]
		restartCures := cause == health.ServerDown || cause == health.ConsumerNotStarted
		switch {
		case cause == health.BadRecord:
			forecast.Objection = NeedsConfigChange.because("A person is paged, and heal offers the change of the config that gets past the record.")
		case curable:
			continue
		case cause == health.Lagging:
			forecast = foreseeSkip(c)
		case restartCures && c.mayChooseRestart():
			forecast.Remedies = []config.Remedy{config.RestartServer}
			forecast.Provided = providedSafe
		default:
			forecast.Objection = NoSafeCure.because("No remedy cures this, so a person is told what to look into.")
		}
		forecasts = append(forecasts, forecast)
	}
	return forecasts
}

// foreseeSkip leaves out the ledger's part, as a search for gaps can start a copy.
func foreseeSkip(c Case) Forecast {
	forecast := Forecast{SupposedFault: SupposedFault{Cause: health.Lagging}}
	_, forecast.Objection = BackfillStream(c.Table, c.Config, c.Settings)
	switch {
	case forecast.Objection != none:
	case c.Topics == nil:
		forecast.Objection = WithoutKafka
	default:
		forecast.Remedies = []config.Remedy{config.Skip}
		forecast.Provided = providedFit
		forecast.Objection = c.firstObjection(Action{}, stops)
	}
	return forecast
}

// UnprovedWithRows is for a partition that holds no row yet. It returns what will keep its rows from being replayed, once it has some.
func UnprovedWithRows(c Case, p health.Partition, shape facts.Shape) []string {
	r := replay{evidence: c.evidenceOn(p)}
	r.Shape = shape
	return r.unproved([]func(replay) string{kafkaShowsTheRecords, topicIsNotCompacted, shapeIsAsItWas, functionsAreRepeatable})
}
