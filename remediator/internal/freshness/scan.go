package freshness

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	scanOptedInEvery = time.Minute
	scanOthersEvery  = 10 * time.Minute
)

func (k *Keeper) scanForever(ctx context.Context, every time.Duration, scanTables func(context.Context, *pinot.Client, []string)) {
	for ; ctx.Err() == nil; sleep.For(ctx, every) {
		client := k.world.Clients().Pinot.Routine()
		tables, err := client.Tables(ctx)
		if err == nil { // the engine reports a controller that does not answer
			scanTables(ctx, client, tables)
		}
	}
}

func (k *Keeper) optedIn(table string) bool { return k.world.Settings().For(table).Freshness }

// scanOptedIn also forgets the tables that have been deleted.
func (k *Keeper) scanOptedIn(ctx context.Context, client *pinot.Client, tables []string) {
	for _, table := range tables {
		if k.optedIn(table) {
			k.scanOrLog(ctx, client, table)
		}
	}
	for _, table := range k.tableNames() {
		if slices.Contains(tables, table) {
			continue
		}
		// A table that our credentials no longer cover is missing from the list too.
		if _, err := client.TableConfig(ctx, table); errors.Is(err, pinot.ErrNotFound) {
			k.forget(table)
		}
	}
}

func (k *Keeper) scanOthers(ctx context.Context, client *pinot.Client, tables []string) {
	for _, table := range tables {
		if !k.optedIn(table) {
			k.scanOrLog(ctx, client, table)
		}
	}
}

func (k *Keeper) scanOrLog(ctx context.Context, client *pinot.Client, table string) {
	if !k.world.Includes(table) {
		return
	}
	if err := k.scan(ctx, client, table); err != nil && ctx.Err() == nil {
		level.Warn(k.world.Logger).Log("msg", "Cannot search for gaps", "table", table, "err", err)
	}
}

func (k *Keeper) forget(table string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.world.Store.SaveLedger(table, nil) == nil { // or else it is tried again
		k.tables[table].ledger = journal.Ledger{}
		delete(k.tables, table)
	}
}

// Scan looks for new gaps, and returns all of the table's.
func (k *Keeper) Scan(ctx context.Context, table string) ([]journal.Gap, error) {
	err := k.scan(ctx, k.world.Clients().Pinot, table)
	return k.ledger(table).Gaps, err
}

func (k *Keeper) scan(ctx context.Context, client *pinot.Client, table string) error {
	state := k.stateOf(table)
	state.scanning.Lock()
	defer state.scanning.Unlock()
	ledger := k.ledger(table)
	segments, remade, err := segmentsSince(ctx, client, table, ledger.Seen)
	if err != nil {
		return err
	}
	if remade {
		ledger.Seen = nil
	}
	seams := newSeams(ledger, segments)
	gaps, err := k.findGaps(ctx, client, table, seams)
	if err != nil {
		return err
	}
	news := map[journal.GapState][]journal.Gap{}
	err = k.update(table, func(l *journal.Ledger) error {
		if remade {
			l.Gaps = slices.DeleteFunc(l.Gaps, func(g journal.Gap) bool { return !acceptedIn(segments, g) })
		}
		if l.Seen == nil || remade {
			l.Seen = map[int]journal.Mark{}
		}
		for partition, list := range segments {
			l.Seen[partition] = mark(list[len(list)-1])
		}
		var added []int
		for _, gap := range gaps {
			added = append(added, addGap(l, gap)...)
		}
		for i := range l.Gaps {
			g := &l.Gaps[i]
			reread := isOpen(*g) && slices.ContainsFunc(seams, func(s seam) bool { return s.rereads(*g) })
			if reread {
				g.State = journal.GapReported
			}
			if reread || slices.Contains(added, g.ID) {
				news[g.State] = append(news[g.State], *g)
			}
		}
		return nil
	})
	for _, gaps := range news {
		// The history of every table, at the first start, would drown the channel.
		if err == nil && (ledger.Seen != nil || k.optedIn(table)) {
			k.announce(gaps...)
		}
	}
	return err
}

func mark(s pinot.Segment) journal.Mark { return journal.Mark{Segment: s.Name, Sequence: s.Sequence} }

// segmentsSince lists each partition's segments from the one before its mark. remade means that the table has been made again since.
func segmentsSince(ctx context.Context, client *pinot.Client, table string, seen map[int]journal.Mark) (_ map[int][]pinot.Segment, remade bool, err error) {
	segments, err := client.Segments(ctx, table, func(partition, sequence int) bool { return sequence >= seen[partition].Sequence-1 })
	if err != nil || !madeAgain(seen, segments) {
		return segments, false, err
	}
	segments, err = client.Segments(ctx, table, func(int, int) bool { return true })
	return segments, true, err
}

// madeAgain reports whether every partition that has segments has gone back, or has another one where its mark was.
func madeAgain(seen map[int]journal.Mark, segments map[int][]pinot.Segment) bool {
	back := false
	for partition, list := range segments {
		m, known := seen[partition]
		newest := list[len(list)-1].Sequence
		replaced := slices.ContainsFunc(list, func(s pinot.Segment) bool { return s.Sequence == m.Sequence && s.Name != m.Segment })
		if known && newest >= m.Sequence && !replaced {
			return false
		}
		younger := slices.ContainsFunc(list, func(s pinot.Segment) bool { return s.Sequence < m.Sequence && pinot.MadeAfter(s.Name, m.Segment) })
		wentBack := newest < m.Sequence-1 || younger
		if known && wentBack {
			back = true
		}
	}
	return back
}

// findGaps also fills in where each seam's right segment starts.
func (k *Keeper) findGaps(ctx context.Context, client *pinot.Client, table string, seams []seam) ([]journal.Gap, error) {
	var gaps []journal.Gap
	read := map[string]pinot.SegmentMetadata{}
	for i, s := range seams {
		for _, segment := range []string{s.left.Name, s.right.Name} {
			if _, have := read[segment]; have {
				continue
			}
			metadata, err := client.SegmentMetadata(ctx, table, segment)
			if err != nil {
				return nil, err
			}
			read[segment] = metadata
		}
		seams[i].start = read[s.right.Name].Start
		if between, ok := s.between(read[s.left.Name], read[s.right.Name]); ok {
			gap := journal.Gap{Table: table, Partition: s.partition, Range: between, Before: mark(s.right), Found: time.Now(), State: journal.GapReported}
			if !s.predatesLedger {
				gap.State = journal.GapOpen
			}
			gaps = append(gaps, gap)
		}
	}
	if len(gaps) == 0 {
		return nil, nil
	}
	config, err := client.TableConfig(ctx, table)
	wanted := k.optedIn(table) && policy.Backfillable(config).Refusal == ""
	for i := range gaps {
		gaps[i].Topic = config.StreamOf(gaps[i].Partition).Topic
		if !wanted {
			gaps[i].State = journal.GapReported
		}
	}
	return gaps, err
}

func (k *Keeper) announce(gaps ...journal.Gap) {
	for _, g := range gaps {
		level.Warn(k.world.Logger).Log("msg", "A gap is "+string(g.State), "table", g.Table, "gap", g.ID, "partition", g.Partition, "from", g.From, "to", g.To)
	}
	k.world.Notify(gaps)
}
