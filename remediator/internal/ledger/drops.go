package ledger

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// Pinot does not say which records it has dropped. A range is known to be wholly dropped only if
//   - its segment has no row at all, or
//   - it comes after the last record that became a row, which a consumer shows, and the segment has gained no row since.
//
// Any other shortfall is mixed: a replay brings it back, and a copy would repeat the good records among it.

// A shortSegment is one with fewer rows than offsets.
type shortSegment struct {
	offsets.Range
	mark        journal.Mark
	rows        int64
	isConsuming bool
	// isUneven means that rows were being added, or that the replicas differ. rows is then the least.
	isUneven bool
	// lastRowEnd is the offset after the last record that became a row, if that is known.
	lastRowEnd *int64
}

func (s shortSegment) shortfall() int64 { return s.Size() - s.rows }

// split returns the offsets that are known to have become no row, and those among which more may lie. known are the ledger's gaps in the segment.
func (s shortSegment) split(known []journal.Gap) (barren, mixed offsets.Range) {
	end := s.To
	for _, g := range known {
		if !g.Drop.Mixed && g.Drop.Rows == s.rows {
			end = min(end, g.From)
		}
	}
	switch {
	case s.isUneven:
		end = s.To
	case s.rows == 0:
		end = s.From
	case s.lastRowEnd != nil:
		end = *s.lastRowEnd
	}
	if end < s.From+s.rows { // the rows would not fit before it
		end = s.To
	}
	return offsets.Range{From: end, To: s.To}, offsets.Range{From: s.From, To: end}
}

// stillLacks reports whether the segment is as short as when some gap was last seen in it, so that no replay has mended that.
func (s shortSegment) stillLacks(known []journal.Gap) bool {
	return slices.ContainsFunc(known, func(g journal.Gap) bool { return isReplaceable(g) && s.shortfall() >= g.Drop.Records })
}

// isMany tells dropped records from a stray one.
func isMany(dropped, among int64) bool {
	const oneIn = 1000
	return dropped >= max(health.FewestDropped, among/oneIn)
}

func isDroppedIn(segment string) func(journal.Gap) bool {
	return func(g journal.Gap) bool { return g.Is(journal.KindDropped) && g.Inside.Segment == segment }
}

// setDrops replaces the undecided gaps of a segment by what has been found there. One that only grows keeps its number, and is not announced again.
func setDrops(l *journal.Ledger, segment string, found []journal.Gap, now time.Time) {
	isOurs := func(g journal.Gap) bool { return isDroppedIn(segment)(g) && isReplaceable(g) }
	var kept []int
	for _, g := range found {
		var decided []offsets.Range
		for _, other := range l.Gaps {
			if sameRecords(other, g) && !isOurs(other) {
				decided = append(decided, other.Range)
			}
		}
		parts := g.Without(decided...)
		if len(parts) == 0 || (g.Drop.Mixed && len(decided) > 0) {
			continue
		}
		g.Found = now
		g.State = journal.GapReported
		g.Provisional = true
		for _, part := range parts {
			i := slices.IndexFunc(l.Gaps, func(old journal.Gap) bool {
				return isOurs(old) && old.Drop.Mixed == g.Drop.Mixed && old.From == part.From
			})
			if i < 0 {
				g.Unannounced = true
				kept = append(kept, appendGap(l, g, part).ID)
				continue
			}
			old := &l.Gaps[i]
			g.Drop.Decoder = old.Drop.Decoder
			old.To = part.To
			old.Drop = g.Drop
			old.Reason = g.Reason
			kept = append(kept, old.ID)
		}
	}
	l.Gaps = slices.DeleteFunc(l.Gaps, func(g journal.Gap) bool { return isOurs(g) && !slices.Contains(kept, g.ID) })
}

func (k *Keeper) hasUndecidedDrop(table string) bool {
	return slices.ContainsFunc(k.Ledger(table).Gaps, func(g journal.Gap) bool { return g.Is(journal.KindDropped) && isReplaceable(g) })
}
