package journal

import (
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/config"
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

func TestHoldsAreStoredWhereAnEarlierReleaseLooks(t *testing.T) {
	orders, err := config.ParseTables("orders.*")
	must(t, err)
	var brakes Brakes
	brakes.SetHolds([]policy.Hold{{Tables: orders, Owner: "payments", Expires: noon}, {Owner: "platform"}})
	j := open(t, t.TempDir())
	defer j.Close()
	must(t, j.Save(Change{Brakes: &brakes}))
	state, err := j.Load()
	must(t, err)
	holds := state.Brakes.Holds()
	if state.Brakes.Hold.Owner != "platform" || len(holds) != 2 || !holds[1].Tables.Match("orders_eu") || holds[1].Tables.Match("clicks") || holds[1].InForce(noon) {
		t.Errorf("%+v", holds)
	}
}
