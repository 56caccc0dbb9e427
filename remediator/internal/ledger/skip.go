package ledger

import (
	"cmp"
	"context"
	"fmt"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/topics"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// ReadBackfill brings the table's gaps up to date, so that any found later is known to be new, and learns what a skip must know.
func (k *Keeper) ReadBackfill(ctx context.Context, table string, config pinot.TableConfig) (facts policy.Backfill) {
	clients := k.world.Clients()
	// This goes before IsAtLeast15 is learnt, or the policy would say that Kafka access is off.
	if objection := topics.LeftOut(clients.Kafka, config); objection.Refusal != "" {
		return policy.Backfill{Objection: objection}
	}
	unread := func(err error) policy.Backfill {
		facts.Objection = policy.Objection{Refusal: policy.EvidenceIncomplete, Detail: "A read that the skip needs has failed: " + err.Error()}
		return facts
	}
	hasAutoReset, err := clients.Pinot.IsAtLeast15(ctx, table)
	if err != nil {
		return unread(err)
	}
	facts.IsAtLeast15 = hasAutoReset
	backfill, objection := policy.BackfillStream(table, config, k.world.Settings().For(table))
	if objection.Refusal != "" || clients.Kafka == nil {
		return facts // the policy has its own words for these
	}
	if _, err := k.Scan(ctx, table); err != nil {
		return unread(err)
	}
	source, err := clients.Kafka.Describe(ctx, config.Streams[0].Brokers, config.Streams[0].Topic)
	if err != nil {
		return unread(err)
	}
	facts.Owed = k.Ledger(table).OffsetsToCopy()
	facts.Retention = source.Retention()
	facts.BySize = source.ExpiresBySize()
	if err := k.checkCopying(ctx, clients.Kafka, table, source, backfill); err != nil {
		facts.Objection = policy.Objection{Refusal: policy.BackfillNotReady, Detail: "The gap could not be copied: " + err.Error()}
	}
	return facts
}

// checkCopying opens no writer: a plan and a dry run come here too, and a writer would cut off that of a live remediator.
func (k *Keeper) checkCopying(ctx context.Context, kafka topics.Kafka, table string, source stream.Description, backfill pinot.Stream) error {
	target, err := kafka.Describe(ctx, backfill.Brokers, backfill.Topic)
	if err := cmp.Or(err, topics.FitForGapsOf(source, target)); err != nil {
		return err
	}
	for _, r := range k.Reports(table) {
		if r.IsOpen() && r.Waiting != "" {
			return fmt.Errorf("the copy of gap %d stands still. %s", r.ID, r.Waiting)
		}
	}
	return kafka.CheckWriter(ctx, backfill.Brokers, backfill.Topic)
}
