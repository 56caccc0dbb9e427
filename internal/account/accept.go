package account

import (
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
)

// lasting has the kinds that are about what once became of some offsets. The others can be mended, or pass by themselves.
var lasting = []Kind{
	Hole, Gap, Jump, ExpiredUnread, RowsFarShort, OldestDeleted, RetentionTookNew, TopicSkipped, RecordsUndecodable,
	Overlap, RowsDropped,
	ShortUnexplained, JumpUnconfirmed, MaybeMarkers, ShortAndExpired, CopiesUnproved, OldestUnknown, MaybeRetention,
}

// ToAccept returns the offsets that a person must accept to settle a finding. It is empty if that is no way out.
func (f Finding) ToAccept() offsets.Range {
	switch {
	case !slices.Contains(lasting, f.Kind):
		return offsets.Range{}
	case f.isBeforeOldest: // once Kafka has dropped the records, the finding has all the offsets before them
		return offsets.Range{From: 0, To: f.To}
	}
	return f.Range
}

// IsAcceptedBy reports whether some accepted offsets settle a finding.
func (f Finding) IsAcceptedBy(accepted offsets.Set) bool {
	switch {
	case f.ToAccept().Size() == 0:
		return false
	case f.Kind == RowsFarShort: // as for the alert, the jump that is behind it may have been accepted
		return len(Result{Findings: []Finding{f}}.Missing(nil, accepted)) == 0
	}
	return len(accepted.Outside(f.Range)) == 0
}

// MayBeByConfig reports whether the table's own settings may be all that is behind a doubt.
func (k Kind) MayBeByConfig() bool {
	return k == MaybeDropped || k == RowsNotOffsets || k == SegmentsReplaced || k == MaybeHidden
}
