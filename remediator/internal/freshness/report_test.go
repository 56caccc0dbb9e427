package freshness

import (
	"testing"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

func TestWhatWasLostIsNotCountedAsBackfilled(t *testing.T) {
	for want, gap := range map[string]journal.Gap{
		"100%":       {State: journal.GapClosed},
		"24%":        {State: journal.GapLost, Lost: []journal.Range{{To: 13922}}},
		"99%":        {State: journal.GapLost, Records: 18422, CopyLost: journal.Range{To: 1}},
		"under 100%": {State: journal.GapLost, CopySkipped: true},
		"0%":         {State: journal.GapLost, Accepted: &journal.Acceptance{}},
	} {
		gap.To = 18422
		if have := report([]journal.Gap{gap}, copyStatus{}, 1)[0].Backfilled(); have != want {
			t.Errorf("want %s, have %s", want, have)
		}
	}
}
