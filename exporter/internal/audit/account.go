package audit

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// An Account says what became of a table's offsets, as one round has found it.
type Account struct {
	// Time is zero if the round could not account for the table.
	Time       time.Time
	Partitions []PartitionAccount
	// Failures are the reads that it went on without.
	Failures []string
}

// A PartitionAccount is one partition's part of an Account.
type PartitionAccount struct {
	ID int
	// Offsets and Rows are those of the consuming segment. Offsets is 0 if they are not known.
	Offsets, Rows int64
	// Dropped is the share of the recent records that are proved to have become no row, though the config explains no drop.
	Dropped float64
	// Fall is the share of its usual rows that the recent records lack, on a table with a filter, a rollup or an unnest.
	Fall float64
	// Clue is set with Dropped, and with a Fall that is more than wavering.
	Clue     *health.Clue
	Findings []account.Finding
	// Accepted has the kinds of which a person has settled every finding.
	Accepted []account.Kind
	// Missing leaves out what the config accepts.
	Missing  []account.Missing
	Diverged []Divergence
}

func (r *round) accountFor(ctx context.Context, id int, ofTable []account.Finding) PartitionAccount {
	p := r.partitions[id]
	p.TopicIsUnsure = r.topics.unsure[id]
	maps.Copy(p.EventAt, r.trails[id].eventAt)
	result := r.reconcile(ctx, id)
	if len(p.EventAt) > 0 {
		r.trails[id].eventAt = p.EventAt
	}
	r.noteConsumingCopies(id, result.Findings)
	findings := slices.Concat(result.Findings, ofTable)
	found := PartitionAccount{
		ID:       id,
		Dropped:  r.droppedShare(ctx, id),
		Findings: findings,
		Accepted: acceptedKinds(r.tell(&id, findings)),
		Missing:  result.Missing(p.Held, r.acceptedIn(id)),
	}
	const wavering = 0.5
	if fall, isMeasured := r.fall(id); isMeasured {
		r.trails[id].fall = fall
	}
	found.Fall = r.trails[id].fall
	found.Clue = r.explainDrop(ctx, id, found.Dropped > 0 || found.Fall > wavering)
	if p.Open != nil && !p.Unheard && len(p.Open.Rows) > 0 {
		found.Rows = slices.Max(p.Open.Rows)
		found.Offsets = max(0, result.ReadTo-r.trails[id].newest().From)
	}
	for _, d := range r.diverged {
		if d.partition == id {
			found.Diverged = append(found.Diverged, d)
		}
	}
	slices.SortFunc(found.Diverged, func(a, b Divergence) int { return cmp.Compare(a.Segment, b.Segment) })
	return found
}

// acceptedKinds takes findings of which the accepted come last.
func acceptedKinds(findings []Finding) []account.Kind {
	var seen, accepted []account.Kind
	for _, f := range findings {
		if f.Accepted && !slices.Contains(seen, f.Kind) {
			accepted = append(accepted, f.Kind)
		}
		seen = append(seen, f.Kind)
	}
	return accepted
}
