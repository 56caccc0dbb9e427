package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/topics"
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
	return k.decide(ctx, table, id, func(g *journal.Gap) error {
		if g.Unproved && !g.IsFinished() {
			return fmt.Errorf("%w: %s", ErrRefused, g.Reason)
		}
		return moveTo(g, journal.GapOpen)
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
	topic, err := topics.Read(ctx, kafka, backfill)
	if err != nil {
		return journal.Gap{}, err
	}
	return k.decide(ctx, table, id, func(g *journal.Gap) error {
		if err := moveTo(g, journal.GapOpen); err != nil {
			return err
		}
		return vouch(g, from, topic.End(), time.Now())
	})
}

// Dismiss gives a gap up. What has been copied of it stays. One whose backfill has ended as lost stays lost, and its loss is accepted.
func (k *Keeper) Dismiss(ctx context.Context, table string, id int) (journal.Gap, error) {
	gap, err := k.decide(ctx, table, id, func(g *journal.Gap) error {
		if g.State == journal.GapLost && g.Accepted == nil {
			g.LossAccepted = true
			return nil
		}
		return moveTo(g, journal.GapDismissed)
	})
	if err == nil && gap.LossAccepted {
		k.world.logGap("A person has accepted the loss of a gap", gap)
	}
	return gap, err
}

// checkBackfill returns the stream that a gap may be copied to, from an offset on. The checks are for a hole or a jump.
func (k *Keeper) checkBackfill(ctx context.Context, table string, id int, from int64, checks []check) (pinot.Stream, error) {
	g := k.Ledger(table).Gap(id)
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
	if objection := topics.LeftOut(k.world.Clients().Kafka, config); objection.Refusal != "" {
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

// decide changes a gap as a person has asked, and returns it.
func (k *Keeper) decide(ctx context.Context, table string, id int, change func(*journal.Gap) error) (gap journal.Gap, err error) {
	err = k.Update(ctx, table, func(l *journal.Ledger) error {
		g := l.Gap(id)
		if g == nil {
			return noSuchGap(table, id)
		}
		err := change(g)
		gap = *g
		return err
	})
	return gap, err
}

func moveTo(g *journal.Gap, state journal.GapState) error {
	if g.IsFinished() {
		return fmt.Errorf("%w: gap %d is already %s", ErrRefused, g.ID, g.State)
	}
	if state == journal.GapOpen {
		g.Provisional = false
		g.Reason = ""
	}
	if g.State != state {
		g.State = state
		g.Progressed = time.Now()
	}
	return nil
}

// HowToVouch says how a person has a gap copied where nothing proves that this repeats no record.
func HowToVouch(g journal.Gap) string {
	offset := "the first offset that Pinot lacks"
	if !g.Is(journal.KindGap) { // Pinot may have a later part of it, and lack an earlier one
		offset = "the offset from which Pinot lacks all the rest of the gap"
	}
	return fmt.Sprintf("Find %s, and run %s, or dismiss the gap.", offset, command.Backfill(g.Table, g.ID, command.From("OFFSET")))
}

// vouch takes a person's word that Pinot has a gap's records below from, and no others but those whose copies say so.
func vouch(g *journal.Gap, from int64, end journal.Position, now time.Time) error {
	if from < g.From || from > g.To {
		return fmt.Errorf("%w: --from must lie between %d and %d for gap %d", ErrRefused, g.From, g.To, g.ID)
	}
	if topicIsGone := !g.Checked.SameTopic(end) || g.Checked.Offset > end.Offset; topicIsGone {
		g.CopyProgress = journal.CopyProgress{Next: g.From}
		g.CopyProof = journal.CopyProof{Checked: journal.Position{Topic: end.Topic, TopicID: end.TopicID}}
	}
	if len((offsets.Range{From: from, To: g.Next}).Without(g.Lost...)) > 0 {
		return fmt.Errorf("%w: gap %d is known to be copied up to offset %d; give --from=%d or more", ErrRefused, g.ID, g.Next, g.Next)
	}
	g.Advance(from, now)
	g.Pending = nil
	g.Vouched = end.Offset
	g.Unproved = false
	return nil
}
