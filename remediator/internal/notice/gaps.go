package notice

import (
	"fmt"
	"strings"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

var gapHeadlines = map[journal.GapState]string{
	journal.GapReported:  "%s has skipped records that nothing backfills",
	journal.GapOpen:      "%s has skipped records, which will be backfilled",
	journal.GapClosed:    "%s has its skipped records back",
	journal.GapLost:      "%s has lost records to Kafka's retention",
	journal.GapDismissed: "%s had gaps that will not be backfilled",
}

// describeGaps takes gaps of one table that have just come to the same state.
func describeGaps(gaps []journal.Gap) (headline, body string) {
	var lines []string
	if len(gaps) > 1 { // this comes first, as a long message is cut short
		var offsets int64
		for _, g := range gaps {
			offsets += g.Size()
		}
		lines = append(lines, fmt.Sprintf("%d gaps, of %d offsets in all.", len(gaps), offsets))
	}
	for _, g := range gaps {
		lines = append(lines, describeGap(g))
	}
	return fmt.Sprintf(gapHeadlines[gaps[0].State], gaps[0].Table), strings.Join(lines, "\n")
}

func describeGap(g journal.Gap) string {
	sentences := []string{fmt.Sprintf("Gap %d: %s.", g.ID, g.Words())}
	switch {
	case g.CopyLost.Size() > 0:
		sentences = append(sentences, fmt.Sprintf("%d records were copied, but %s dropped its %s before Pinot read them.", g.Records, g.BackfillTopic, g.CopyLost.Words()))
	case g.CopySkipped:
		sentences = append(sentences, fmt.Sprintf("%d records were copied, but Pinot skipped some of them: see the gaps of the backfill stream.", g.Records))
	case g.State == journal.GapClosed, g.State == journal.GapLost:
		sentences = append(sentences, fmt.Sprintf("Pinot has consumed the %d records that were copied.", g.Records))
	}
	for _, lost := range g.Lost {
		sentences = append(sentences, "Lost: "+lost.Words()+".")
	}
	if g.Reason != "" {
		sentences = append(sentences, g.Reason)
	}
	return strings.Join(sentences, " ")
}
