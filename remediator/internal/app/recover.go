package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// recoverDropped takes each gap of dropped records its own way back. Every step is one that heal or freshness has too, with the same guards.
func (p *program) recoverDropped(ctx context.Context) error {
	gaps, err := p.droppedGaps(ctx)
	if err != nil {
		return err
	}
	if len(gaps) == 0 {
		p.out.printf("No dropped records are known in the newest segments of %s. Only a remediator with Kafka access finds them, and not on a table with a filter, a rollup, dedup or an unnest.\n", p.table)
		return nil
	}
	for _, g := range gaps {
		p.out.printf("Gap %d, %s. %s\n", g.ID, g.Words(), g.Note())
	}
	if err := p.replayOrCommit(ctx, gaps); err != nil {
		return err
	}
	if gaps, err = p.droppedGaps(ctx); err != nil {
		return err
	}
	copying, err := p.backfillDropped(ctx, gaps)
	if err != nil {
		return err
	}
	return p.sumUpRecovery(gaps, copying)
}

// droppedGaps searches afresh, and returns those that wait for a person, oldest first.
func (p *program) droppedGaps(ctx context.Context) ([]ledger.Report, error) {
	service, err := p.service()
	if err != nil {
		return nil, err
	}
	p.saySearching()
	answer, err := service.Gaps(ctx, p.table)
	if err != nil {
		return nil, err
	}
	if answer.SearchError != "" {
		return nil, errors.New("cannot tell which records are missing: " + answer.SearchError)
	}
	gaps := slices.DeleteFunc(answer.Gaps, func(g ledger.Report) bool { return g.Way == "" })
	slices.Reverse(gaps)
	return gaps, nil
}

// replayOrCommit stops at the first partition that is not healed, as the others would fare no better.
func (p *program) replayOrCommit(ctx context.Context, gaps []ledger.Report) error {
	var done []int
	for _, g := range gaps {
		hasWay := func(ways ...ledger.Way) bool {
			return slices.ContainsFunc(gaps, func(other ledger.Report) bool { return other.Inside == g.Inside && slices.Contains(ways, other.Way) })
		}
		if !g.Drop.Consuming || slices.Contains(done, g.Partition) || hasWay(ledger.AfterChange, ledger.AfterSetup) {
			continue
		}
		done = append(done, g.Partition)
		p.remedy = config.Reset
		why := "is read again, with the table's present config"
		if hasWay(ledger.ByCommit) {
			p.remedy = config.ForceCommit
			why = "is committed and then backfilled, because the present decoder may not read the records that it has rows of"
		}
		p.out.printf("\n%s %s.\n", g.Inside.Segment, why)
		p.healing.onePartition = true
		p.healing.partition = g.Partition
		if err := p.heal(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *program) backfillDropped(ctx context.Context, gaps []ledger.Report) (copying []int, _ error) {
	// A partition that still drops everything after its replay would have its copies dropped too.
	stillDrops := slices.ContainsFunc(gaps, func(g ledger.Report) bool { return g.Drop.Consuming && !g.Drop.Mixed })
	gaps = slices.DeleteFunc(slices.Clone(gaps), func(g ledger.Report) bool { return g.Way != ledger.ByBackfill || stillDrops })
	if len(gaps) == 0 {
		return nil, nil
	}
	var records int64
	for _, g := range gaps {
		records += g.Drop.Records
	}
	p.out.printf("\nThe records of %d offsets, in committed segments, are to be copied to the table's backfill stream. If you have sent them again yourself, they will be there twice.\n", records)
	if !p.healing.yes && !p.confirm(ctx) {
		p.out.printf("Nothing was copied.\n")
		return nil, notRepaired
	}
	service, err := p.service()
	if err != nil {
		return nil, err
	}
	for _, g := range gaps {
		if _, err := service.DecideGap(ctx, "backfill", p.table, g.ID, nil); err != nil {
			return copying, fmt.Errorf("gap %d: %w", g.ID, err)
		}
		copying = append(copying, g.ID)
	}
	return copying, nil
}

func (p *program) sumUpRecovery(gaps []ledger.Report, copying []int) error {
	if len(copying) > 0 {
		p.out.printf("\nThe service is copying them. %s shows how far it is.\n", command.Gaps(p.table))
	}
	left := slices.DeleteFunc(gaps, func(g ledger.Report) bool { return slices.Contains(copying, g.ID) })
	if len(left) == 0 && len(copying) == 0 {
		p.out.printf("\nThe dropped records are back.\n")
	}
	if len(left) == 0 {
		return nil
	}
	p.out.printf("\nStill missing:\n")
	for _, g := range left {
		p.out.printf("  Gap %d, %s. %s\n", g.ID, g.Words(), g.Note())
	}
	p.out.printSteps(left)
	return notRepaired
}
