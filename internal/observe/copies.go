package observe

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/copies"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Depth says how many of a table's finished segments an examination compares row by row.
type Depth int

// The depths.
const (
	// LastSegments compares each partition's last, and those with a sign of a fault. Of the others it compares only the total of rows.
	LastSegments Depth = iota
	EverySegment
)

// readFinished reads the finished segments. With names it reads only those, and before Pinot 1.0 only the newest and the failed.
func (c *Comparer) readFinished(ctx context.Context, names []string) ([]copies.Segment, error) {
	table := c.Look.Table
	external, err := c.Pinot.Placements(ctx, table)
	if err != nil {
		return nil, err
	}
	ideal, err := c.Pinot.Segments(ctx, table, func(int, int) bool { return true })
	if err != nil {
		return nil, err
	}
	metadata := map[string]*pinot.SegmentMetadata{}
	if names == nil {
		err = c.Pinot.EachSegmentMetadata(ctx, table, func(segment string, m pinot.SegmentMetadata) { metadata[segment] = &m })
		if !errors.Is(err, pinot.ErrNoRoute) {
			return copies.Finished(ideal, external, metadata), err
		}
		names = newestAndFailed(ideal, external)
	}
	for _, name := range names {
		m, err := c.Pinot.SegmentMetadata(ctx, table, name)
		if unlessNotFound(err) != nil {
			return nil, err
		}
		metadata[name] = &m
	}
	return copies.Finished(ideal, external, metadata), nil
}

func newestAndFailed(ideal map[int][]pinot.Segment, external pinot.Placements) []string {
	const newest = 20
	var names []string
	for _, segments := range ideal {
		for i, s := range segments {
			hasFailed := pinot.Segment{Replicas: external[s.Name]}.Count(pinot.Error) > 0
			if hasFailed || i >= len(segments)-newest {
				names = append(names, s.Name)
			}
		}
	}
	return names
}

// Reread returns some finished segments as they are now, with their comparisons. It leaves out those that have been deleted.
func (c *Comparer) Reread(ctx context.Context, names []string) ([]copies.Segment, error) {
	segments, err := c.readFinished(ctx, names)
	if err != nil {
		return nil, err
	}
	return c.compareSome(ctx, segments, where(segments, copies.Segment.CanBeAsked))
}

// ExamineForRepair reads the table's history, and examines it.
func (c *Comparer) ExamineForRepair(ctx context.Context) copies.Report {
	finished, err := c.readFinished(ctx, nil)
	if err != nil {
		return copies.Report{Err: err}
	}
	report := c.examine(ctx, finished, LastSegments)
	if len(report.Of(account.NotInDeepStore)) == 0 {
		return report
	}
	if report.CanUpload, err = c.Pinot.IsAtLeast15(ctx, c.Look.Table); err != nil {
		return copies.Report{Err: err}
	}
	return report
}

func (c *Comparer) examine(ctx context.Context, finished []copies.Segment, depth Depth) copies.Report {
	table, excusesErr := c.WithExcuses(ctx, finished)
	chosen, chooseErr := c.choose(ctx, table, finished, depth)
	finished, err := c.compareSome(ctx, finished, chosen)
	if again := where(finished, copies.Segment.Differs); err == nil && len(again) > 0 && sleep.For(ctx, differenceSettlesIn) {
		finished, err = c.compareSome(ctx, finished, again)
	}
	return copies.Report{Faults: table.Faults(finished), Err: cmp.Or(excusesErr, chooseErr, err, ctx.Err())}
}

// Examine judges the copies of some finished segments, and the keys of an upsert or dedup table. Those come first, while the look's offsets are fresh.
func (c *Comparer) Examine(ctx context.Context, finished []copies.Segment, depth Depth) copies.Report {
	var faults []copies.Fault
	var err error
	if table := c.Table(); table.HasKeys() {
		isChosen := func(s copies.Segment) bool { return depth == EverySegment || table.IsLastFinished(s) }
		faults, err = c.Keys(ctx, where(finished, isChosen))
	}
	report := c.examine(ctx, finished, depth)
	return copies.Report{Faults: append(report.Faults, faults...), Err: cmp.Or(report.Err, err)}
}

func (c *Comparer) choose(ctx context.Context, table copies.Table, finished []copies.Segment, depth Depth) ([]copies.Segment, error) {
	var chosen, others []copies.Segment
	chosenFor := map[account.Kind]int{}
	for _, s := range where(finished, copies.Segment.CanBeAsked) {
		isToRepair := false
		for _, fault := range table.FaultsOf(s) {
			chosenFor[fault.Kind]++
			isToRepair = isToRepair || chosenFor[fault.Kind] <= copies.MostAtOnce
		}
		switch {
		case isToRepair, table.CanCompare(s) && (depth == EverySegment || table.IsLastFinished(s)):
			chosen = append(chosen, s)
		case table.CanCompare(s):
			others = append(others, s)
		}
	}
	suspects, err := c.Suspects(ctx, others)
	return append(chosen, suspects...), err
}

// compareSome returns all the segments, of which the chosen have been compared. If that fails, they are as they were.
func (c *Comparer) compareSome(ctx context.Context, all, chosen []copies.Segment) ([]copies.Segment, error) {
	compared, err := c.Finished(ctx, chosen)
	if err != nil {
		return all, err
	}
	isChosen := map[string]bool{}
	for _, s := range chosen {
		isChosen[s.Name] = true
	}
	all = append(where(all, func(s copies.Segment) bool { return !isChosen[s.Name] }), compared...)
	slices.SortFunc(all, copies.InOrder)
	return all, nil
}

// WithExcuses returns the table, with what may explain a segment that is out of place. Usually it needs no request.
func (c *Comparer) WithExcuses(ctx context.Context, segments []copies.Segment) (copies.Table, error) {
	table := c.Table()
	if !table.NeedsExcuses(segments) {
		return table, nil
	}
	servers := map[string]bool{}
	for _, s := range segments {
		for _, server := range s.Unloaded() {
			servers[server] = true
		}
	}
	var serversErr, idealErr error
	table.Servers, serversErr = c.Cluster.ServerStates(ctx, slices.Collect(maps.Keys(servers)), ShareServerStateFor)
	jobs, jobsErr := c.Pinot.Jobs(ctx, c.Look.Table)
	table.Rebalancing = (&health.Observation{Time: time.Now(), Jobs: jobs}).Rebalancing()
	if table.MayBeScattered() { // the look's ideal state may be from the middle of a rebalance that has ended
		var ideal pinot.View
		ideal, idealErr = c.Pinot.IdealState(ctx, c.Look.Table)
		table.Ideal.Scattered = ideal.Scattered
	}
	err := cmp.Or(serversErr, jobsErr, idealErr)
	table.Rebalancing = table.Rebalancing || err != nil // nothing is called a fault that the failed read could have excused
	return table, err
}

func where[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !keep(item) })
}
