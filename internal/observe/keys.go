package observe

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/copies"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
)

// A server that swaps a segment, or that answers from a snapshot of its keys, differs from its peer for a moment.
const differenceSettlesIn = 4 * time.Second

// Keys compares the replicas of an upsert or dedup table, in the consuming segments. It compares the valid keys
// of an upsert table in some finished segments too. A fault that it returns has been seen twice.
func (c *Comparer) Keys(ctx context.Context, finished []copies.Segment) ([]copies.Fault, error) {
	faults, err := c.keysOnce(ctx, c.consuming(), finished)
	if err != nil || len(faults) == 0 || !sleep.For(ctx, differenceSettlesIn) {
		return nil, err
	}
	var consuming []copies.Segment
	finished = nil
	for _, fault := range faults {
		if copies.IsFinished(fault.Segment.SegmentMetadata) {
			finished = append(finished, fault.Segment)
		} else {
			consuming = append(consuming, fault.Segment)
		}
	}
	return c.keysOnce(ctx, consuming, finished)
}

// consuming returns the newest segments that have rows on several servers. Their Rows is an estimate.
func (c *Comparer) consuming() []copies.Segment {
	const usualRows = 100_000
	var segments []copies.Segment
	for _, id := range slices.Sorted(maps.Keys(c.Look.Ideal.Newest)) {
		newest := c.Look.Ideal.Newest[id]
		consumers := c.Look.ConsumersOf(id)
		if len(consumers) > 1 && !slices.ContainsFunc(consumers, c.Look.HasNoRow) {
			s := copies.Segment{Name: newest.Name, Partition: id, Sequence: newest.Sequence, Ideal: newest.Replicas, External: newest.Replicas}
			s.Rows = usualRows
			segments = append(segments, s)
		}
	}
	return segments
}

func (c *Comparer) keysOnce(ctx context.Context, consuming, finished []copies.Segment) ([]copies.Fault, error) {
	config := c.Look.Config
	var stored, valid []copies.Segment
	if config.Upsert && !config.SplitsRecords {
		valid = slices.DeleteFunc(slices.Clone(finished), func(s copies.Segment) bool { return !s.CanBeAsked() || len(s.Ideal) < 2 })
	}
	if config.OrderSensitive || config.Dedup || config.SplitsRecords {
		stored = consuming
	} else {
		valid = append(valid, consuming...)
	}
	if len(stored)+len(valid) == 0 {
		return nil, nil
	}
	stored, err := c.askForSameRows(ctx, stored)
	if err != nil {
		return nil, err
	}
	if valid, err = c.ask(ctx, valid, question{onlyValid: true}); err != nil {
		return nil, err
	}
	return c.judgeKeys(ctx, stored, valid)
}

// askForSameRows asks again, for the rows that all replicas have, where they were reading on.
func (c *Comparer) askForSameRows(ctx context.Context, segments []copies.Segment) ([]copies.Segment, error) {
	segments, err := c.ask(ctx, segments, question{})
	if err != nil {
		return nil, err
	}
	var level, uneven []copies.Segment
	common := map[string]int64{}
	for _, s := range segments {
		if s.Fewest() == s.Most() || s.Fewest() == 0 {
			level = append(level, s)
			continue
		}
		uneven = append(uneven, s)
		common[s.Name] = s.Fewest()
	}
	uneven, err = c.ask(ctx, uneven, question{firstRows: common})
	return append(level, uneven...), err
}

// judgeKeys reads the offsets again only if some answers differ, or are missing.
func (c *Comparer) judgeKeys(ctx context.Context, stored, valid []copies.Segment) ([]copies.Fault, error) {
	differs := func(s copies.Segment) bool {
		return s.Fewest() != s.Most() || s.ValuesDiffer() || (s.Unseen > 0 && s.Fewest() > 0)
	}
	if !slices.ContainsFunc(stored, differs) && !slices.ContainsFunc(valid, differs) {
		return nil, nil
	}
	after, err := c.Pinot.Consumers(ctx, c.Look.Table)
	if err != nil {
		return nil, err
	}
	var faults []copies.Fault
	judge := func(segments []copies.Segment, rule func(copies.Segment, copies.Spread) (copies.Fault, bool)) {
		for _, s := range segments {
			bothReads := append(c.Look.ConsumersOf(s.Partition), facts.OfPartition(after, s.Partition)...)
			if fault, found := rule(s, copies.SpreadOf(c.Look.Ideal.Newest[s.Partition], bothReads)); found {
				faults = append(faults, fault)
			}
		}
	}
	judge(stored, copies.StoredRowsFault)
	judge(valid, copies.ValidRowsFault)
	if len(faults) == 0 {
		judge(slices.Concat(stored, valid), copies.UnseenFault)
	}
	return faults, nil
}
