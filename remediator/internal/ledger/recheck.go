package ledger

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A recheck is what Pinot says, just before a copy, of the segments around a hole or a jump.
type recheck struct {
	gap    journal.Gap
	config pinot.TableConfig
	// segments are the partition's, from the one before a hole, or from that of a jump.
	segments []pinot.Segment
	metadata metadataByName
	// wanted is the offsets that would be copied.
	wanted offsets.Range
	// jumped counts the offsets of all the ledger's jumps in the gap's segment.
	jumped int64
	// backfillIsStale means that the backfill stream's consumer is older than the table's config. It is read only for dropped records.
	backfillIsStale bool
}

// A check says why a copy could repeat records, and what to do. It is empty if it sees no reason.
type check func(recheck) string

// Checks run in order; the first refusal wins. A person's word, by --from, stands in only for the second list.
var (
	checksOfOffsets = []check{notConsuming, heldByNoSegment, passedByPinot, copiesWillBeRead}
	checksOfRows    = []check{noTaskMovedRows, rowsFitJump, rowsFitDrop}
)

// recheck refuses the copy of a hole or a jump, from an offset on, that Pinot may have or may yet read.
func (k *Keeper) recheck(ctx context.Context, config pinot.TableConfig, g journal.Gap, from int64, checks []check) error {
	r := recheck{gap: g, config: config, metadata: metadataByName{}, wanted: offsets.Range{From: max(from, g.Next), To: g.To}}
	if g.Is(journal.KindGap) || g.IsFinished() || r.wanted.Size() == 0 {
		return nil
	}
	reader := tableReader{world: k.world, client: k.world.Clients().Pinot, table: g.Table}
	first := max(g.After.Sequence, g.Inside.Sequence)
	segments, err := reader.client.Segments(ctx, g.Table, func(partition, sequence int) bool { return partition == g.Partition && sequence >= first })
	if err != nil {
		return fmt.Errorf("check that Pinot still lacks gap %d: %w", g.ID, err)
	}
	r.segments = slices.DeleteFunc(segments[g.Partition], func(s pinot.Segment) bool { return s.Sequence < first })
	if err := reader.readMetadata(ctx, r.metadata, r.segments, noneSingly); err != nil {
		return fmt.Errorf("check that Pinot still lacks gap %d: %w", g.ID, err)
	}
	if g.Is(journal.KindDropped) {
		if r.backfillIsStale, err = k.isBackfillStale(ctx, g.Table); err != nil {
			return fmt.Errorf("check that the backfill stream would read gap %d: %w", g.ID, err)
		}
	}
	for _, other := range k.Ledger(g.Table).Gaps {
		if other.Is(journal.KindJump) && other.Inside == g.Inside {
			r.jumped += other.Size()
		}
	}
	for _, check := range checks {
		if objection := check(r); objection != "" {
			return fmt.Errorf("%w: %s", ErrRefused, objection)
		}
	}
	return nil
}

func (r recheck) read(s pinot.Segment) account.Segment {
	return account.SegmentOf(s, r.metadata[s.Name])
}

// A replica that restarts or is reset reads a consuming segment again, and may then get the records that it jumped over.
func notConsuming(r recheck) string {
	g := r.gap
	if !slices.ContainsFunc(r.segments, func(s pinot.Segment) bool { return s.Name == g.Inside.Segment && s.Count(pinot.Consuming) > 0 }) {
		return ""
	}
	return fmt.Sprintf("%s is still consuming, and a replica that restarts could read the records of gap %d itself. "+
		"Wait for its commit, or force that with %s. Then ask again.",
		g.Inside.Segment, g.ID, command.Heal(g.Table, command.Partition(g.Partition), command.Remedy(config.ForceCommit)))
}

// A deleted segment can be uploaded again, and a partition can be sent back to read its stream again.
func heldByNoSegment(r recheck) string {
	g := r.gap
	for _, s := range r.segments {
		read := r.read(s)
		isLater := s.Sequence >= g.Before.Sequence || (g.Inside.Segment != "" && s.Name != g.Inside.Segment)
		wentBack := read.From < g.To || read.To < read.From
		switch {
		case s.Name == g.Inside.Segment:
		case read.Unplaced:
			return fmt.Sprintf("%s does not say which offsets it holds, so it may hold those of gap %d. Delete that segment, or dismiss the gap.", s.Name, g.ID)
		case isLater && wentBack:
			return fmt.Sprintf("Pinot has gone back to offset %d in %s, so it reads offsets of gap %d itself, or the topic was made again. Dismiss the gap.", min(read.From, read.To), s.Name, g.ID)
		case read.Overlaps(r.wanted):
			return fmt.Sprintf("%s is back, with %s. To copy only what follows it, run %s. Or dismiss the gap.",
				s.Name, read.Phrase(), command.Backfill(g.Table, g.ID, command.From(strconv.FormatInt(min(read.To, g.To), 10))))
		}
	}
	return ""
}

// A partition with no segment beyond the gap may be started again below it.
func passedByPinot(r recheck) string {
	for _, s := range r.segments {
		if r.read(s).To >= r.gap.To {
			return ""
		}
	}
	return fmt.Sprintf("Partition %d has no segment beyond gap %d, so Pinot may yet read it. Get the partition consuming with %s, and ask again.",
		r.gap.Partition, r.gap.ID, command.Heal(r.gap.Table))
}

func noTaskMovedRows(r recheck) string {
	if !r.gap.Is(journal.KindHole) || !r.config.TasksRewriteSegments {
		return ""
	}
	return "The table has a minion task that merges segments, so another segment may have the rows of the deleted ones. " + HowToVouch(r.gap)
}

// Pinot forgets a jump at the commit. Only the rows show whether the committed copy is one that made it.
func rowsFitJump(r recheck) string {
	if !r.gap.Is(journal.KindJump) {
		return ""
	}
	name := r.gap.Inside.Segment
	metadata, exists := r.metadata[name]
	read := r.read(pinot.Segment{Name: name})
	var doubt string
	switch {
	case !exists:
		doubt = fmt.Sprintf("%s has been deleted or merged, so its rows cannot show what Pinot lacks.", name)
	case metadata.Status != pinot.Done || read.Unplaced:
		doubt = fmt.Sprintf("%s has the status %s, so its rows cannot show what Pinot lacks.", name, metadata.Status)
	case r.config.DropsByCommit() || r.config.SplitsRecords:
		doubt = fmt.Sprintf("By the table's config a record need not become one row, so the rows of %s cannot show what Pinot lacks.", name)
	case metadata.Rows != read.Size()-r.jumped:
		doubt = fmt.Sprintf("%s has %d rows, but its %d offsets less the %d that were jumped over make %d. A replica may have read it again, or some offsets became no row.",
			name, metadata.Rows, read.Size(), r.jumped, read.Size()-r.jumped)
	default:
		return ""
	}
	return doubt + " " + HowToVouch(r.gap)
}

// StopRefilledHoles stops the copy of a hole as soon as a segment with some of its offsets is back.
func (k *Keeper) StopRefilledHoles(ctx context.Context, table string) error {
	holes := slices.DeleteFunc(slices.Clone(k.Ledger(table).Gaps), func(g journal.Gap) bool {
		return !g.Is(journal.KindHole) || !g.IsOpen() || g.Next == g.To
	})
	if len(holes) == 0 {
		return nil
	}
	reader := tableReader{world: k.world, client: k.world.Clients().Pinot, table: table}
	segments, err := reader.client.Segments(ctx, table, func(partition, _ int) bool {
		return slices.ContainsFunc(holes, func(g journal.Gap) bool { return g.Partition == partition })
	})
	if err != nil {
		return err
	}
	for _, g := range holes {
		r := recheck{gap: g, segments: returned(g, segments[g.Partition]), metadata: metadataByName{}, wanted: offsets.Range{From: g.Next, To: g.To}}
		if err := reader.readMetadata(ctx, r.metadata, r.segments, allSingly); err != nil {
			return err
		}
		objection := heldByNoSegment(r)
		if objection == "" {
			continue
		}
		if err := k.UpdateOpenGap(ctx, table, g.ID, func(g *journal.Gap) { g.StopCopy(objection) }); err != nil {
			return err
		}
	}
	return nil
}
