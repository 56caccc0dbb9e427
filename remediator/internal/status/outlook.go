package status

import (
	"fmt"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// Outlook says, in a few sentences, whether some tables will be repaired without a person, and what is in the way.
func (s Status) Outlook(tables config.Tables) []string {
	const mostHoldsTold = 5
	var whole, partial []string
	partialHolds := 0
	for _, block := range s.Blocks(tables) {
		switch {
		case block.Whole:
			whole = append(whole, block.Text)
		case block.Kind == Held:
			partialHolds++
			if partialHolds <= mostHoldsTold {
				partial = append(partial, block.Text)
			}
		default:
			partial = append(partial, block.Text)
		}
	}
	if more := partialHolds - mostHoldsTold; more > 0 {
		partial = append(partial, fmt.Sprintf("pinot-remediator status lists the other holds (%d).", more))
	}
	if len(whole) == 0 {
		whole = []string{s.whatStarts()}
	}
	return append(whole, partial...)
}

func (s Status) whatStarts() string {
	const provided = ", if the guards and the table's own brakes allow it."
	start := "A stalled table is repaired at its next notification" + provided
	if len(s.Queue) > 0 {
		start = fmt.Sprintf("The tables in the queue (%d) are repaired worst first, and any other at its next notification%s", len(s.Queue), provided)
	}
	switch s.Storm.Phase {
	case policy.StormProbing:
		return start + " After the storm, one table goes first. If its repair works, more follow. If it fails, the storm brake goes on again."
	case policy.StormWidening:
		return fmt.Sprintf("%s After the storm, %d may be repaired at once.", start, s.Storm.Width)
	}
	return start
}

// AfterHold says what follows from a new hold.
func (s Status) AfterHold(hold policy.Hold) []string {
	next := []string{"No repair, skip or backfill starts there, and only the hold's owner can heal, by adding --despite-hold. Alerts still fire.",
		"A backfill that is under way stops, and the stream may delete its records meanwhile."}
	var underWay []string
	for _, incident := range s.Open {
		if incident.Outcome == journal.Repairing && hold.Tables.Match(incident.Table) {
			underWay = append(underWay, incident.Table)
		}
	}
	if len(underWay) > 0 {
		next = append(next, "Repairs under way ("+cli.Names(underWay)+") finish their current action, and take no other.")
	}
	if dropped := s.waitingInHealAll(hold.Tables); len(dropped) > 0 {
		next = append(next, "The heal --all that is running gives up "+cli.Names(dropped)+". Run it again when the hold has ended.")
	}
	if hold.Expires.IsZero() {
		return append(next, "It lasts until "+hold.ReleaseCommand()+".")
	}
	return append(next, "It ends by itself at "+policy.Clock(hold.Expires)+", or sooner with "+hold.ReleaseCommand()+".")
}

func (s Status) waitingInHealAll(tables config.Tables) []string {
	if s.HealAll == nil {
		return nil
	}
	return matching(s.HealAll.TablesIn(BatchWaiting), tables)
}
