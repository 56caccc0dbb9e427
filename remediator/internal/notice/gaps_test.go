package notice

import (
	"slices"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

func TestAGapsTextSaysWhatPinotHas(t *testing.T) {
	all := offsets.Range{To: 100}
	for want, g := range map[string]journal.Gap{
		"Pinot has consumed the 100 records that were copied.": {State: journal.GapClosed, CopyProgress: journal.CopyProgress{Records: 100}},
		"100 records were copied, but orders-backfill dropped its offsets 0 to 99 before Pinot read them.": {
			State: journal.GapLost, CopyProgress: journal.CopyProgress{Records: 100, BackfillTopic: "orders-backfill", CopyLost: all},
		},
		"100 records were copied, but Pinot skipped some of them: see the gaps of the backfill stream.": {State: journal.GapLost, CopyProgress: journal.CopyProgress{Records: 100, CopySkipped: true}},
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

func TestHolesAndJumpsAreNotCalledSkips(t *testing.T) {
	const whatNow = "\npinot-remediator freshness gaps orders says how to copy the records, or give them up."
	segment := journal.Mark{Segment: "orders__0__2__X"}
	for want, g := range map[string]journal.Gap{
		"orders lacks the records of deleted segments: Segments before orders__0__2__X were deleted. Decide." + whatNow: {
			Kind: journal.KindHole, GapPlace: journal.GapPlace{Before: segment}, State: journal.GapReported, Reason: "Decide.",
		},
		"orders has the records of its deleted segments back: Segments before orders__0__2__X were deleted. Pinot has consumed the 100 records that were copied.": {
			Kind: journal.KindHole, GapPlace: journal.GapPlace{Before: segment}, State: journal.GapClosed, CopyProgress: journal.CopyProgress{Records: 100},
		},
		"orders lacks records that a consumer jumped over: A consumer jumped over them inside orders__0__2__X." + whatNow: {
			Kind: journal.KindJump, GapPlace: journal.GapPlace{Inside: segment}, State: journal.GapReported,
		},
		"orders has lost records to Kafka's retention: A consumer jumped over them inside orders__0__2__X. Pinot has consumed the 60 records that were copied. " +
			"Lost: offsets 0 to 39. To accept the loss, run pinot-remediator freshness dismiss orders 0.": {
			Kind: journal.KindJump, GapPlace: journal.GapPlace{Inside: segment}, State: journal.GapLost, CopyProgress: journal.CopyProgress{Records: 60, Lost: []offsets.Range{{To: 40}}},
		},
	} {
		g.Table = "orders"
		g.To = 100
		headline, body := describeGaps([]journal.Gap{g})
		if have := headline + ": " + strings.TrimPrefix(body, "Gap 0: partition 0, offsets 0 to 99. "); have != want {
			t.Errorf("want %q, have %q", want, have)
		}
	}
}

func TestManyGapsAreCountedBeforeTheMessageIsCut(t *testing.T) {
	gaps := slices.Repeat([]journal.Gap{{State: journal.GapReported, Range: offsets.Range{To: 100}}}, 256)
	if _, body := describeGaps(gaps); !strings.HasPrefix(body, "256 gaps, of 25600 offsets in all.") {
		t.Errorf("%.100s", body)
	}
}
