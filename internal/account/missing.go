package account

import "github.com/pinot-guard/pinot-guard/internal/offsets"

// A Missing is some offsets whose records queries lack.
type Missing struct {
	Kind Kind `json:"kind"`
	offsets.Range
	// Recoverable counts those that Kafka still holds, and Expired those that it has deleted. Unchecked counts the others.
	Recoverable int64 `json:"recoverable"`
	Expired     int64 `json:"expired"`
	Unchecked   int64 `json:"unchecked"`
}

// Missing returns the losses among the findings, less the offsets whose loss a person has accepted. held is nil without Kafka access.
func (r Result) Missing(held *offsets.Range, accepted offsets.Set) []Missing {
	var all []Missing
	for _, f := range r.Findings {
		switch {
		case f.Kind.Explain().Weight != Lack:
		case f.Kind == Unreachable || f.Kind == RowsFarShort: // the missing offsets lie somewhere in the range
			if left := f.Offsets() - accepted.Count(f.Range); left > 0 {
				all = append(all, Missing{Kind: f.Kind, Range: f.Range, Unchecked: left})
			}
		default:
			for _, part := range accepted.Outside(f.Range) {
				all = append(all, newMissing(f.Kind, part, held))
			}
		}
	}
	return all
}

func newMissing(kind Kind, r offsets.Range, held *offsets.Range) Missing {
	if held == nil {
		return Missing{Kind: kind, Range: r, Unchecked: r.Size()}
	}
	recoverable := r.Within(*held).Size()
	return Missing{Kind: kind, Range: r, Recoverable: recoverable, Expired: r.Size() - recoverable}
}
