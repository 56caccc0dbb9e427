package journal

import "github.com/pinot-guard/pinot-guard/internal/offsets"

// MigrateLedger turns what an older release wrote into today's form. It leaves a ledger of today as it is.
func MigrateLedger(l Ledger) Ledger {
	l = l.Clone()
	for i := range l.Gaps {
		g := &l.Gaps[i]
		if g.Provisional { // it was written as Unproved too, for a release that knew no kinds
			g.Unproved = false
		}
		copiedByFirstRelease := g.BackfillTopic != "" && g.Checked.Topic == ""
		if copiedByFirstRelease {
			noteUnmarkedCopies(l, g)
		}
	}
	return l
}

// The first release's copies do not say where they came from, so only its journal knows them.
func noteUnmarkedCopies(l Ledger, g *Gap) {
	g.Unmarked = []offsets.Range{g.Copy}
	if g.Pending != nil {
		pending := *g.Pending
		pending.From = g.Next
		g.Pending = &pending
		g.Unmarked = append(g.Unmarked, pending.Copy)
	}
	g.Checked = Position{Topic: g.BackfillTopic, Offset: max(g.Copy.To, l.EarliestCopy(*g, g.BackfillTopic))}
}
