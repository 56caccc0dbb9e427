package notice

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

var gapHeadlines = map[journal.GapState]string{
	journal.GapReported:  "%s has skipped records that nothing backfills",
	journal.GapOpen:      "%s has skipped records, which will be backfilled",
	journal.GapClosed:    "%s has its skipped records back",
	journal.GapLost:      "%s has lost records to Kafka's retention",
	journal.GapDismissed: "%s had gaps that will not be backfilled",
}

// headlinesByKind has those that differ from gapHeadlines.
var headlinesByKind = map[journal.GapKind]map[journal.GapState]string{
	journal.KindHole: {
		journal.GapReported: "%s lacks the records of deleted segments",
		journal.GapClosed:   "%s has the records of its deleted segments back",
	},
	journal.KindDropped: {
		journal.GapReported: "%s has dropped records, which Kafka still has",
		journal.GapClosed:   "%s has read its dropped records again",
	},
	journal.KindJump: {
		journal.GapReported: "%s lacks records that a consumer jumped over",
		journal.GapClosed:   "%s has the records back that a consumer jumped over",
	},
}

// describeGaps takes gaps of one table that have just come to the same state. Unless they are dismissed, they are of one kind.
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
	first := gaps[0]
	if first.State == journal.GapReported {
		lines = append(lines, command.Gaps(first.Table)+" says how to copy the records, or give them up.")
	}
	format := cmp.Or(headlinesByKind[first.Kind][first.State], gapHeadlines[first.State])
	return fmt.Sprintf(format, first.Table), strings.Join(lines, "\n")
}

func describeGap(g journal.Gap) string {
	sentences := []string{fmt.Sprintf("Gap %d: %s.", g.ID, g.Words())}
	if cause := g.Cause(); cause != "" {
		sentences = append(sentences, cause)
	}
	switch {
	case g.CopyLost.Size() > 0:
		sentences = append(sentences, fmt.Sprintf("%d records were copied, but %s dropped its %s before Pinot read them.", g.Records, g.BackfillTopic, g.CopyLost.Phrase()))
	case g.CopySkipped:
		sentences = append(sentences, fmt.Sprintf("%d records were copied, but Pinot skipped some of them: see the gaps of the backfill stream.", g.Records))
	case g.State == journal.GapClosed, g.State == journal.GapLost:
		sentences = append(sentences, fmt.Sprintf("Pinot has consumed the %d records that were copied.", g.Records))
	}
	if g.State == journal.GapReported && !g.Drop.Expires.IsZero() {
		sentences = append(sentences, "Kafka may delete them from "+g.Drop.Expires.Format("2006-01-02 15:04 UTC")+" on.")
	}
	for _, lost := range g.Lost {
		sentences = append(sentences, "Lost: "+lost.Phrase()+".")
	}
	if g.State == journal.GapLost && !g.Is(journal.KindGap) {
		sentences = append(sentences, "To accept the loss, run "+command.Dismiss(g.Table, g.ID)+".")
	}
	if g.Reason != "" {
		sentences = append(sentences, g.Reason)
	}
	return strings.Join(sentences, " ")
}
