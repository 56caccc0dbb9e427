package journal

import "slices"

const mostDroppedGaps = 50

// Left reports whether a gap is one that the incident may have left.
func (i Incident) Left(g Gap) bool {
	switch {
	case g.Table != i.Table:
		return false
	case g.Accepted != nil && g.Accepted.Incident != 0:
		return g.Accepted.Incident == i.ID
	}
	return !g.Found.Before(i.Opened) && (i.Open() || !g.Found.After(i.Closed))
}

// SameAs reports whether two are states of one gap. A table that is made again may use an id again.
func (g Gap) SameAs(other Gap) bool { return g.ID == other.ID && g.Found.Equal(other.Found) }

// KeepGaps keeps, of some gaps that leave the ledger, those that the incident has left unfilled. It reports whether there are any.
func (i *Incident) KeepGaps(gaps []Gap) (kept bool) {
	for _, g := range gaps {
		isNew := i.Left(g) && g.State != GapClosed && !slices.ContainsFunc(i.DroppedGaps, g.SameAs)
		if !isNew || len(i.DroppedGaps) >= mostDroppedGaps {
			continue
		}
		if !g.Settled() { // nothing will copy it now
			g.State = GapDismissed
		}
		i.DroppedGaps = append(slices.Clone(i.DroppedGaps), g) // copies of the incident share the old ones
		kept = true
	}
	return kept
}
