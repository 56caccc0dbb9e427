package copies

import (
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
)

// A Report is what one examination of a table's copies has found.
type Report struct {
	Faults []Fault
	// Err is the first read that failed. The faults hold all the same, but there may be more.
	Err error
	// CanUpload means that the release can be asked to put a server's copy into the deep store. It is read only for a repair.
	CanUpload bool
}

// MostAtOnce bounds the segments with one kind of fault that an examination compares, and that one action repairs.
const MostAtOnce = 20

// Of returns the faults of some kinds.
func (r Report) Of(kinds ...account.Kind) []Fault {
	return slices.DeleteFunc(slices.Clone(r.Faults), func(f Fault) bool { return !slices.Contains(kinds, f.Kind) })
}

// Findings has one for each kind of fault in a partition. It speaks of the segment whose replicas are furthest apart, or else of the first.
func (r Report) Findings(partition int) []account.Finding {
	var findings []account.Finding
	for _, fault := range r.Faults {
		if fault.Segment.Partition != partition {
			continue
		}
		found := fault.finding()
		i := slices.IndexFunc(findings, func(f account.Finding) bool { return f.Kind == fault.Kind })
		if i < 0 {
			findings = append(findings, found)
			continue
		}
		found.Places += findings[i].Places
		if rowsApart(found) > rowsApart(findings[i]) {
			findings[i] = found
		}
		findings[i].Places = found.Places
	}
	return findings
}

func (f Fault) finding() account.Finding {
	s := f.Segment
	start, _ := s.Start.Number()
	end, _ := s.End.Number()
	finding := account.Finding{Kind: f.Kind, Range: offsets.Range{From: start, To: max(start, end)}, Segment: s.Name, Places: 1, Evidence: f.Evidence}
	if f.Kind == account.CopiesDiffer {
		finding.Rows = []int64{s.Fewest(), max(s.Most(), s.Rows)}
	}
	return finding
}

func rowsApart(f account.Finding) int64 {
	if len(f.Rows) == 0 {
		return 0
	}
	return f.Rows[1] - f.Rows[0]
}
