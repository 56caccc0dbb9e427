package notice

import (
	"fmt"
	"strings"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

var gapHeadlines = map[journal.GapState]string{
	journal.GapReported: "%s has skipped records that nothing backfills",
	journal.GapOpen:     "%s has skipped records, which will be backfilled",
	journal.GapClosed:   "%s has its skipped records back",
	journal.GapLost:     "%s has lost records to Kafka's retention",
}

// describeGaps takes gaps of one table that have just come to the same state.
func describeGaps(gaps []journal.Gap) (headline, body string) {
	var lines []string
	for _, g := range gaps {
		line := fmt.Sprintf("Gap %d: %s.", g.ID, g.Words())
		if g.Settled() {
			line += fmt.Sprintf(" Pinot has consumed the %d records that were copied.", g.Records)
		}
		for _, lost := range g.Lost {
			line += " Lost: " + lost.Words() + "."
		}
		lines = append(lines, line)
	}
	return fmt.Sprintf(gapHeadlines[gaps[0].State], gaps[0].Table), strings.Join(lines, "\n")
}
