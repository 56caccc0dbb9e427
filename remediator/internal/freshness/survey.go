package freshness

import (
	"context"
	"fmt"

	"github.com/pinot-guard/pinot-guard/remediator/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// Survey brings the table's gaps up to date, so that any found later is known to be new, and learns what a skip must know.
func (k *Keeper) Survey(ctx context.Context, table string, config pinot.TableConfig) (facts policy.Backfill) {
	clients := k.world.Clients()
	unread := func(err error) policy.Backfill {
		facts.Objection = policy.Objection{Refusal: policy.EvidenceIncomplete, Detail: "A read that the skip needs has failed: " + err.Error()}
		return facts
	}
	hasAutoReset, err := clients.Pinot.HasAutoReset(ctx, table)
	if err != nil {
		return unread(err)
	}
	facts.HasAutoReset = hasAutoReset
	backfill, objection := policy.BackfillStream(config, k.world.Settings().For(table))
	if objection.Refusal != "" || clients.Kafka == nil {
		return facts // the policy has its own words for these
	}
	gaps, err := k.Scan(ctx, table)
	if err != nil {
		return unread(err)
	}
	source, err := clients.Kafka.Describe(ctx, config.Streams[0].Brokers, config.Streams[0].Topic)
	if err != nil {
		return unread(err)
	}
	facts.Owed = offsetsToCopy(gaps)
	facts.Retention = source.Retention
	facts.BySize = source.BySize
	target, err := clients.Kafka.Describe(ctx, backfill.Brokers, backfill.Topic)
	if err == nil {
		err = target.fitForGapsOf(source)
	}
	if err == nil {
		err = k.tryCopying(ctx, clients.Kafka, table, backfill)
	}
	if err != nil {
		facts.Objection = policy.Objection{Refusal: policy.BackfillNotReady, Detail: "The gap could not be copied: " + err.Error()}
	}
	return facts
}

// tryCopying goes by a copy that is under way, as a second writer would cut it off.
func (k *Keeper) tryCopying(ctx context.Context, kafka Kafka, table string, backfill pinot.Stream) error {
	for _, r := range k.Reports(table) {
		if isOpen(r.Gap) && r.Waiting != "" {
			return fmt.Errorf("the copy of gap %d stands still. %s", r.ID, r.Waiting)
		}
		if isOpen(r.Gap) {
			return nil
		}
	}
	writer, err := kafka.Writer(ctx, backfill.Brokers, backfill.Topic)
	if err == nil {
		writer.Close()
	}
	return err
}
