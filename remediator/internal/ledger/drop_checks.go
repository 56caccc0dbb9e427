package ledger

import (
	"context"
	"fmt"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Way is how dropped records can be brought back now.
type Way string

// The ways.
const (
	ByReplay Way = "replay"
	// ByCommit is followed by ByBackfill. It is for a segment whose rows the present decoder may not make again.
	ByCommit   Way = "commit"
	ByBackfill Way = "backfill"
	// AfterChange means that the table's decoder is known not to read them, or the good records that a replay would read with them.
	AfterChange Way = "change_config"
	// AfterSetup means that they need a backfill, for which the table or the remediator is not ready.
	AfterSetup Way = "set_up"
	// NoWay means that they are in a committed segment, and either lie among good records or are of a table that cannot be backfilled.
	NoWay Way = "none"
)

// wayBack is empty unless a gap of dropped records waits for a person. toCopy are the steps that a copy would take.
func wayBack(g journal.Gap, r readiness, toCopy []Step) Way {
	canBeCopied := !g.Drop.Mixed && r.never == ""
	replayMayLoseRows := g.Drop.Rows > 0 && g.Partition != policy.BackfillPartition() && (g.Drop.RowsMisfit || g.Drop.Decoder != r.decoders[g.Topic])
	prefersCopy := canBeCopied && replayMayLoseRows
	switch {
	case !g.Is(journal.KindDropped) || g.State != journal.GapReported:
		return ""
	case !g.Drop.Consuming && !canBeCopied:
		return NoWay
	case g.Drop.Misfit != "", g.Drop.RowsMisfit && !canBeCopied:
		return AfterChange
	case g.Drop.Consuming && !prefersCopy:
		return ByReplay
	case len(toCopy) > 1:
		return AfterSetup
	case g.Drop.Consuming:
		return ByCommit
	}
	return ByBackfill
}

func stepsBack(g journal.Gap, way Way, toCopy []Step) []Step {
	recoverAll := command.Recover(g.Table)
	switch {
	case way == NoWay && g.Drop.Mixed:
		return nil
	case way == NoWay:
		return toCopy
	case way == AfterChange:
		return []Step{{"Correct the table's decoder, so that it reads all of the segment's records, and then run", recoverAll}}
	case way == AfterSetup:
		return append(toCopy[:len(toCopy)-1], Step{"Then, once the table's config reads them, run", recoverAll})
	}
	return []Step{{"Once the table's config reads them, run", recoverAll}}
}

// The committed copy may be of a replica that was restarted with a corrected config, and has read the records itself.
func rowsFitDrop(r recheck) string {
	g := r.gap
	if !g.Is(journal.KindDropped) {
		return ""
	}
	metadata, exists := r.metadata[g.Inside.Segment]
	if !exists || metadata.Status != pinot.Done || metadata.Rows != g.Drop.Rows {
		return fmt.Sprintf("%s no longer has the %d rows that it had when gap %d was found, so it may hold some of those records. Run %s to search again.",
			g.Inside.Segment, g.Drop.Rows, g.ID, command.Gaps(g.Table))
	}
	return ""
}

// The backfill stream has settings of its own, and its consumer keeps the config with which it started.
func copiesWillBeRead(r recheck) string {
	g := r.gap
	if !g.Is(journal.KindDropped) {
		return ""
	}
	backfill := policy.BackfillPartition()
	switch {
	case g.Drop.Misfit != "":
		return g.Drop.Misfit + " Correct the decoder first, or the copies would be dropped too."
	case r.config.StreamOf(backfill).Decoder != r.config.StreamOf(g.Partition).Decoder:
		return "The backfill stream has other decoder settings than the stream that it fills in for. Correct the second stream in the table's config too, and ask again."
	case r.backfillIsStale:
		return fmt.Sprintf("The consumer of the backfill stream began before the table's config was last changed, and would drop the copies too. Start a new one with %s, and ask again.",
			command.Heal(g.Table, command.Partition(backfill), command.Remedy(config.ForceCommit)))
	}
	return ""
}

func (k *Keeper) isBackfillStale(ctx context.Context, table string) (bool, error) {
	client := k.world.Clients().Pinot
	revision, err := client.ConfigRevision(ctx, table)
	if err != nil {
		return false, err
	}
	ideal, err := client.IdealState(ctx, table)
	if err != nil {
		return false, err
	}
	newest, err := client.SegmentMetadata(ctx, table, ideal.Newest[policy.BackfillPartition()].Name)
	return revision.Written.After(newest.Created), err
}
