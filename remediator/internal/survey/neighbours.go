package survey

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A harm ends a survey.
type harm struct{ policy.Objection }

func (h harm) Error() string { return h.Detail }

// visitNeighbours completes a survey that has its layout, or notes the harm that the restart could do.
func (s *Surveyor) visitNeighbours(ctx context.Context, c policy.Case, survey *policy.Survey) {
	t := s.newTour(survey.Layout, &c, func(n policy.Neighbour) error { return note(survey, n) })
	survey.Stalled = map[string][]int{}
	survey.Shares = maps.Clone(survey.Shares) // note writes to it while the tour reads its own
	var likelyToRefuse, others []pinot.TypedTable
	for _, neighbour := range slices.SortedFunc(maps.Keys(survey.Shares), pinot.TypedTable.Compare) {
		if len(survey.Shares[neighbour].Sole) > 0 {
			likelyToRefuse = append(likelyToRefuse, neighbour)
		} else {
			others = append(others, neighbour)
		}
	}
	err := t.visit(ctx, likelyToRefuse)
	if err == nil {
		err = t.visit(ctx, others)
	}
	if err == nil {
		err = t.confirm(ctx)
	}
	survey.Unproved = slices.Compact(slices.Sorted(slices.Values(survey.Unproved))) // a table may have been judged twice
	if found, isHarm := errors.AsType[harm](err); isHarm {
		survey.Harm = found.Objection
	}
	survey.Complete = err == nil && ctx.Err() == nil
}

func note(survey *policy.Survey, n policy.Neighbour) error {
	if objection := n.Objection(); objection.Refusal != "" {
		return harm{objection}
	}
	survey.Shares[n.Table] = n.Share
	if gaps := n.Unproved(); len(gaps) > 0 && !n.InHand {
		survey.Unproved = append(survey.Unproved, "On "+n.Table.String()+": "+strings.Join(gaps, " "))
	}
	if stalled := n.StalledThere(); len(stalled) > 0 {
		survey.Stalled[n.Table.Name] = stalled
	}
	return nil
}
