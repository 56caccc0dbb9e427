package journal

import (
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/policy"
)

func TestAFullListOfAttemptsKeepsItsRepairs(t *testing.T) {
	i := Incident{Outcome: Refused}
	i.AddAttempt(Attempt{Outcome: Failed})
	for n := range 3 * maxAttempts {
		i.AddAttempt(Attempt{Outcome: Refused, Objection: policy.Objection{Refusal: policy.Refusals()[n%2]}})
	}
	if len(i.Attempts) != maxAttempts || i.Result() != Failed {
		t.Errorf("%d attempts, and the result is %s", len(i.Attempts), i.Result())
	}
}
