package ledger

import (
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

func TestWhatWasLostIsNotCountedAsBackfilled(t *testing.T) {
	for want, gap := range map[string]journal.Gap{
		"100%":       {State: journal.GapClosed},
		"24%":        {State: journal.GapLost, CopyProgress: journal.CopyProgress{Lost: []offsets.Range{{To: 13922}}}},
		"99%":        {State: journal.GapLost, CopyProgress: journal.CopyProgress{Records: 18422, CopyLost: offsets.Range{To: 1}}},
		"under 100%": {State: journal.GapLost, CopyProgress: journal.CopyProgress{CopySkipped: true}},
		"0%":         {State: journal.GapLost, Accepted: &journal.Acceptance{}},
	} {
		gap.To = 18422
		if have := report([]journal.Gap{gap}, CopyStatus{}, 1)[0].Backfilled(); have != want {
			t.Errorf("want %s, have %s", want, have)
		}
	}
}

func TestKafkaAccessComesBeforeTheSetup(t *testing.T) {
	const hasKafka, optedIn = false, false
	steps, _ := stepsFor(journal.Gap{Table: "orders", ID: 1, State: journal.GapReported}, readiness{}, hasKafka, optedIn)
	if steps[0].Text != "To copy them, first start the remediator with --kafka.enabled." || steps[1].Command != "pinot-remediator freshness setup orders" {
		t.Errorf("%q", steps)
	}
}
