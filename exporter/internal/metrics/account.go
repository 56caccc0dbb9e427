package metrics

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/pinot-guard/pinot-guard/exporter/internal/audit"
	"github.com/pinot-guard/pinot-guard/exporter/internal/poll"
	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// mostRanges bounds the missing ranges of one partition that have series. The newest are kept.
const mostRanges = 20

func (s sink) account(r poll.Report) {
	if r.Account == nil || !audit.CanAccountFor(r.Config) {
		return
	}
	isCurrent := !r.Account.Time.IsZero() && r.Failure == "" && !r.Pause.Disabled
	s.flag(accountSuccess, isCurrent && len(r.Account.Failures) == 0, r.Name)
	if !isCurrent {
		return
	}
	s.timestamp(accountTime, r.Account.Time, r.Name)
	for _, p := range r.Account.Partitions {
		id := strconv.Itoa(p.ID)
		if p.Offsets > 0 {
			s.gauge(rowsPerOffset, float64(p.Rows)/float64(p.Offsets), r.Name, id)
		}
		if p.Dropped > 0 {
			s.gauge(droppedRatio, p.Dropped, r.Name, id)
		}
		if p.Fall > 0 {
			s.gauge(rowsFall, p.Fall, r.Name, id)
		}
		s.findings(r.Name, id, p.Findings)
		for _, kind := range p.Accepted {
			s.gauge(findingAccepted, 1, r.Name, id, string(kind))
		}
		for _, missing := range p.Missing[max(0, len(p.Missing)-mostRanges):] {
			s.missing(r.Name, id, missing)
		}
		for _, d := range p.Diverged {
			s.diverged(r.Name, id, d)
		}
	}
}

// dropClueOf prefers that of a partition which makes no row at all.
func dropClueOf(r poll.Report) (clue health.Clue) {
	for _, p := range r.Verdict.Partitions {
		if p.Cause == health.RowsDropped {
			clue = cmp.Or(clue, p.Clue)
		}
	}
	if r.Account != nil {
		for _, p := range r.Account.Partitions {
			if p.Clue != nil {
				clue = cmp.Or(clue, *p.Clue)
			}
		}
	}
	return clue
}

func (s sink) diverged(table, id string, d audit.Divergence) {
	s.count(replicaRows, &d.Fewest, table, id, d.Segment, "poorest")
	s.count(replicaRows, &d.Most, table, id, d.Segment, "richest")
}

func (s sink) findings(table, id string, findings []account.Finding) {
	offsets := map[account.Kind]int64{}
	faulty := map[account.Kind]int64{}
	for _, f := range findings {
		if f.Kind.IsOfCopies() && f.Kind != account.CopiesNotCompared {
			faulty[f.Kind] += int64(f.Places)
		} else {
			offsets[f.Kind] += f.Offsets()
		}
		if f.Kind == account.CopiesDiffer {
			s.diverged(table, id, audit.Divergence{Segment: f.Segment, Fewest: slices.Min(f.Rows), Most: slices.Max(f.Rows)})
		}
	}
	for kind, n := range faulty {
		s.count(faultySegments, &n, table, id, string(kind))
	}
	for kind, n := range offsets {
		s.count(findingOffsets, &n, table, id, string(kind))
	}
}

func (s sink) missing(table, id string, m account.Missing) {
	first := strconv.FormatInt(m.From, 10)
	last := strconv.FormatInt(m.To-1, 10)
	for inStream, n := range map[string]int64{"yes": m.Recoverable, "no": m.Expired, "unknown": m.Unchecked} {
		if n > 0 {
			s.count(missingOffsets, &n, table, id, string(m.Kind), first, last, inStream)
		}
	}
}
