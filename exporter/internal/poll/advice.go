package poll

import (
	"context"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// A NextStep is the advice for the partitions of a table that have one cause.
type NextStep struct {
	Cause health.Cause
	Text  string
}

// advise counts no rows, which would add queries to every poll just when a cluster is in trouble.
// So where a cure could drop rows from memory, the advice is to run check, which does count them.
func (t *table) advise(ctx context.Context, look *facts.Look) []NextStep {
	if look.Verdict.Status != health.StalledCommit {
		return nil
	}
	before := t.report()
	if look.Reused && policy.SameFaults(before.Look, look) {
		return before.NextSteps
	}
	c := policy.ForAdvice(look, t.poller.options.Settings().For(look.Table))
	holdsRows := func(id int) bool { return !look.HoldsNothing(id) }
	c.Look = t.poller.cluster.Examine(ctx, look, slices.DeleteFunc(policy.ToExamine(c), holdsRows))

	var steps []NextStep
	for _, p := range look.Verdict.Partitions {
		if p.Status != health.StalledCommit {
			continue
		}
		step := NextStep{p.Cause, policy.Advise(c, p).NextStep}
		if !slices.Contains(steps, step) {
			steps = append(steps, step)
		}
	}
	return steps
}
