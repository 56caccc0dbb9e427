package page

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
)

// A gapCard is a gap as the page shows it.
type gapCard struct {
	ledger.Report
	Root string
}

// gapCards puts first the gaps that wait for a person, then those that are being copied, and otherwise the newest.
func gapCards(root string, reports []ledger.Report) []gapCard {
	cards := make([]gapCard, len(reports))
	for i, report := range reports {
		cards[i] = gapCard{Report: report, Root: root}
	}
	slices.SortStableFunc(cards, func(a, b gapCard) int {
		return cmp.Or(trueFirst(a.NeedsPerson(), b.NeedsPerson()), trueFirst(a.isCurrent(), b.isCurrent()), b.Found.Compare(a.Found))
	})
	return cards
}

// isCurrent reports whether the gap is part of what is wrong now.
func (g gapCard) isCurrent() bool { return g.NeedsPerson() || g.State == journal.GapOpen }

// costsRecords reports whether Pinot will lack some of the gap's records for good.
func (g gapCard) costsRecords() bool {
	return g.State == journal.GapLost || g.State == journal.GapDismissed || g.LostOffsets() > 0
}

// Tag is green only for a gap that Pinot has all of.
func (g gapCard) Tag() tag {
	switch {
	case g.State == journal.GapClosed:
		return tag{good, string(g.State)}
	case g.StandsStill():
		return tag{bad, "stands still"}
	case g.State == journal.GapOpen && !g.costsRecords():
		return tag{warn, string(g.State)}
	}
	return tag{bad, string(g.State)}
}

// Headline says how many of the gap's records Pinot lacks.
func (g gapCard) Headline() string {
	size := number(g.Size())
	lost := number(g.LostOffsets())
	switch {
	case g.Accepted != nil:
		return "Records were given up in a repair."
	case g.State == journal.GapClosed:
		return fmt.Sprintf("Backfilled 100%% of %s records.", size)
	case g.State == journal.GapLost && g.CopySkipped && g.LostOffsets() == 0:
		return fmt.Sprintf("Lost an unknown part of %s records.", size)
	case g.State == journal.GapLost && g.CopySkipped:
		return fmt.Sprintf("Lost at least %s of %s records.", lost, size)
	case g.State == journal.GapLost:
		return fmt.Sprintf("Lost %s of %s records.", lost, size)
	case g.State == journal.GapOpen:
		return g.progress()
	}
	lacking := number(min(g.To-g.Next+g.LostOffsets(), g.Size()))
	if g.Drop.Mixed {
		lacking = number(g.Drop.Records)
	}
	if g.State == journal.GapDismissed {
		return fmt.Sprintf("Gave up %s of %s records.", lacking, size)
	}
	return fmt.Sprintf("Pinot lacks %s of %s records.", lacking, size)
}

func (g gapCard) progress() string {
	text := fmt.Sprintf("Backfilled %d%% of %s records", g.Percent(), number(g.Size()))
	if g.StandsStill() {
		text += ", and is not getting further"
	}
	if g.SecondsLeft != nil {
		text += ", with about " + span(time.Duration(*g.SecondsLeft)*time.Second) + " left"
	}
	if g.LostOffsets() > 0 {
		return fmt.Sprintf("Lost %s records so far. %s.", number(g.LostOffsets()), text)
	}
	return text + "."
}

type gapsView struct {
	frame
	Table string
	Gaps  []gapCard
	Pager pager
}

func (s Site) serveGaps(w http.ResponseWriter, r *http.Request) {
	v := gapsView{frame: s.frame("./", "Gaps"), Table: tableOf(r.URL.Query())}
	v.Gaps, v.Pager = paginate(gapCards(v.Root, s.Gaps(v.Table)), r.URL.Query())
	v.Refresh = slices.ContainsFunc(v.Gaps, gapCard.isCurrent)
	render(w, http.StatusOK, "gaps", v)
}
