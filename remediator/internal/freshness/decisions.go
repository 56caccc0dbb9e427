package freshness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// Errors of a person's request.
var (
	ErrNoSuchGap = errors.New("no such gap")
	ErrRefused   = errors.New("refused")
)

// Backfill has a gap copied that was only reported, or dismissed. What the backfill topic holds of it is not copied again.
func (k *Keeper) Backfill(ctx context.Context, table string, id int) (journal.Gap, error) {
	if _, err := k.checkBackfill(ctx, table, id, 0, slices.Concat(checksOfOffsets, checksOfRows)); err != nil {
		return journal.Gap{}, err
	}
	return k.decide(ctx, table, id, journal.GapOpen, func(g *journal.Gap) error {
		if g.Unproved && !g.Provisional {
			return fmt.Errorf("%w: %s", ErrRefused, g.Reason)
		}
		g.Unproved = false
		g.Provisional = false
		g.Reason = ""
		return nil
	})
}

// BackfillFrom is Backfill on a person's word that Pinot has the gap's records below an offset, and lacks the others.
func (k *Keeper) BackfillFrom(ctx context.Context, table string, id int, from int64) (journal.Gap, error) {
	backfill, err := k.checkBackfill(ctx, table, id, from, checksOfOffsets)
	if err != nil {
		return journal.Gap{}, err
	}
	kafka := k.world.Clients().Kafka
	if kafka == nil {
		return journal.Gap{}, refusal(policy.WithoutKafka)
	}
	topic, err := readTopic(ctx, kafka, backfill)
	if err != nil {
		return journal.Gap{}, err
	}
	return k.decide(ctx, table, id, journal.GapOpen, func(g *journal.Gap) error {
		g.Provisional = false
		g.Reason = ""
		return vouch(g, from, topic.at(topic.held[0].End), time.Now())
	})
}

// Dismiss gives a gap up. What has been copied of it stays. One whose backfill has ended as lost stays lost, and its loss is accepted.
func (k *Keeper) Dismiss(ctx context.Context, table string, id int) (journal.Gap, error) {
	ledger := k.ledger(table)
	if g := findGap(&ledger, id); g != nil && g.State == journal.GapLost && g.Accepted == nil {
		return k.acceptLost(ctx, table, id)
	}
	return k.decide(ctx, table, id, journal.GapDismissed, func(*journal.Gap) error { return nil })
}

func (k *Keeper) acceptLost(ctx context.Context, table string, id int) (gap journal.Gap, err error) {
	err = k.update(ctx, table, func(l *journal.Ledger) error {
		g := findGap(l, id)
		if g == nil {
			return noSuchGap(table, id)
		}
		g.LossAccepted = true
		gap = *g
		return nil
	})
	if err == nil {
		k.logGap("A person has accepted the loss of a gap", gap)
	}
	return gap, err
}

// checkBackfill returns the stream that a gap may be copied to, from an offset on. The checks are for a hole or a jump.
func (k *Keeper) checkBackfill(ctx context.Context, table string, id int, from int64, checks []check) (pinot.Stream, error) {
	ledger := k.ledger(table)
	g := findGap(&ledger, id)
	if g == nil {
		return pinot.Stream{}, noSuchGap(table, id)
	}
	config, err := k.world.Clients().Pinot.TableConfig(ctx, table)
	if err != nil {
		return pinot.Stream{}, err
	}
	backfill, objection := policy.BackfillStream(table, config, k.world.Settings().For(table))
	if objection.Refusal != "" {
		return pinot.Stream{}, k.notReadyFor(ctx, *g, config, objection)
	}
	if objection := leftOut(k.world.Clients().Kafka, config); objection.Refusal != "" {
		return pinot.Stream{}, refusal(objection)
	}
	return backfill, k.recheck(ctx, config, *g, from, checks)
}

func refusal(objection policy.Objection) error {
	return fmt.Errorf("%w (%s): %s", ErrRefused, objection.Refusal, objection.Detail)
}

func noSuchGap(table string, id int) error {
	return fmt.Errorf("%w: %s has no gap %d; %s lists them", ErrNoSuchGap, table, id, command.Gaps(table))
}

// decide puts a gap in the state that a person has asked for, if prepare agrees.
func (k *Keeper) decide(ctx context.Context, table string, id int, state journal.GapState, prepare func(*journal.Gap) error) (gap journal.Gap, err error) {
	err = k.update(ctx, table, func(l *journal.Ledger) error {
		g := findGap(l, id)
		if g == nil {
			return noSuchGap(table, id)
		}
		if isFinished(*g) {
			return fmt.Errorf("%w: gap %d is already %s", ErrRefused, id, g.State)
		}
		if err := prepare(g); err != nil {
			return err
		}
		if g.State != state {
			g.State = state
			g.Progressed = time.Now()
		}
		gap = *g
		return nil
	})
	return gap, err
}
