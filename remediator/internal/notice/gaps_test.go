package notice

import (
	"slices"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

func TestAGapsTextSaysWhatPinotHas(t *testing.T) {
	all := journal.Range{To: 100}
	for want, g := range map[string]journal.Gap{
		"Pinot has consumed the 100 records that were copied.": {State: journal.GapClosed, Records: 100},
		"100 records were copied, but orders-backfill dropped its offsets 0 to 99 before Pinot read them.": {
			State: journal.GapLost, Records: 100, BackfillTopic: "orders-backfill", CopyLost: all,
		},
		"100 records were copied, but Pinot skipped some of them: see the gaps of the backfill stream.": {State: journal.GapLost, Records: 100, CopySkipped: true},
		"The table has been deleted.": {State: journal.GapDismissed, Reason: "The table has been deleted."},
	} {
		g.Table = "orders"
		g.Range = all
		headline, body := describeGaps([]journal.Gap{g})
		if !strings.HasPrefix(headline, "orders ha") || body != "Gap 0: partition 0, offsets 0 to 99. "+want {
			t.Errorf("want %q, have %q: %q", want, headline, body)
		}
	}
}

func TestManyGapsAreCountedBeforeTheMessageIsCut(t *testing.T) {
	gaps := slices.Repeat([]journal.Gap{{State: journal.GapReported, Range: journal.Range{To: 100}}}, 256)
	if _, body := describeGaps(gaps); !strings.HasPrefix(body, "256 gaps, of 25600 offsets in all.") {
		t.Errorf("%.100s", body)
	}
}
