package freshness

import (
	"context"
	"errors"
	"fmt"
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

func (k *Keeper) scanForever(ctx context.Context, optedIn bool, every time.Duration) {
	for ; ctx.Err() == nil; sleep.For(ctx, every) {
		client := k.world.Clients().Pinot.Routine()
		tables, err := client.Tables(ctx) // the engine reports a controller that does not answer
		for _, table := range tables {
			if !k.world.Includes(table) || k.world.Settings().For(table).Freshness != optedIn {
				continue
			}
			if err := k.scan(ctx, client, table); err != nil && ctx.Err() == nil {
				level.Warn(k.world.Logger).Log("msg", "Cannot search for gaps", "table", table, "err", err)
			}
		}
		for _, table := range k.tables() {
			// A table that our credentials no longer cover is missing from the list too.
			if err == nil && optedIn && !slices.Contains(tables, table) {
				if _, err := client.TableConfig(ctx, table); errors.Is(err, pinot.ErrNotFound) {
					k.forget(table)
				}
			}
		}
	}
}

func (k *Keeper) forget(table string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.world.Store.SaveLedger(table, nil) == nil { // or else it is tried again
		k.accounts[table].ledger = journal.Ledger{}
		delete(k.accounts, table)
	}
}

// Scan looks for new gaps, and returns all of the table's.
func (k *Keeper) Scan(ctx context.Context, table string) ([]journal.Gap, error) {
	err := k.scan(ctx, k.world.Clients().Pinot, table)
	return k.ledger(table).Gaps, err
}

func (k *Keeper) scan(ctx context.Context, client *pinot.Client, table string) error {
	a := k.account(table)
	a.scanning.Lock()
	defer a.scanning.Unlock()
	ledger := k.ledger(table)
	segments, anew, err := segmentsSince(ctx, client, table, ledger.Seen)
	if err != nil {
		return err
	}
	if anew {
		ledger.Seen = nil
	}
	seams := newSeams(ledger, segments)
	gaps, err := k.findGaps(ctx, client, table, seams)
	if err != nil {
		return err
	}
	news := map[journal.GapState][]journal.Gap{}
	err = k.update(table, func(l *journal.Ledger) error {
		if l.Seen == nil || anew {
			l.Seen, l.Gaps = map[int]journal.Mark{}, nil
		}
		for partition, list := range segments {
			l.Seen[partition] = mark(list[len(list)-1])
		}
		var added []int
		for _, gap := range gaps {
			if record(l, gap) {
				added = append(added, l.LastID)
			}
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
		if err == nil && (ledger.Seen != nil || k.world.Settings().For(table).Freshness) {
			k.announce(gaps...)
		}
	}
	return err
}

func mark(s pinot.Segment) journal.Mark { return journal.Mark{Segment: s.Name, Sequence: s.Sequence} }

// segmentsSince lists each partition's segments from the one before its mark. anew means that the table has been made again since.
func segmentsSince(ctx context.Context, client *pinot.Client, table string, seen map[int]journal.Mark) (_ map[int][]pinot.Segment, anew bool, err error) {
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
		back = back || known && (newest < m.Sequence-1 || younger)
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
			var err error
			if read[segment], err = client.SegmentMetadata(ctx, table, segment); err != nil {
				return nil, err
			}
		}
		seams[i].start = read[s.right.Name].Start
		if between, ok := s.between(read[s.left.Name], read[s.right.Name]); ok {
			gap := journal.Gap{Table: table, Partition: s.partition, Range: between, Before: mark(s.right), Found: time.Now(), State: journal.GapReported}
			if !s.old {
				gap.State = journal.GapOpen
			}
			gaps = append(gaps, gap)
		}
	}
	if len(gaps) == 0 {
		return nil, nil
	}
	config, err := client.TableConfig(ctx, table)
	wanted := k.world.Settings().For(table).Freshness && policy.Backfillable(config).Refusal == ""
	for i := range gaps {
		if gaps[i].Topic = config.StreamOf(gaps[i].Partition).Topic; !wanted {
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

// Survey brings the table's gaps up to date, so that any found later is known to be new, and learns what a skip must know.
func (k *Keeper) Survey(ctx context.Context, table string, config pinot.TableConfig) (facts policy.Backfill) {
	clients := k.world.Clients()
	unread := func(err error) policy.Backfill {
		facts.Objection = policy.Objection{Refusal: policy.EvidenceIncomplete, Detail: "A read that the skip needs has failed: " + err.Error()}
		return facts
	}
	var err error
	if facts.HasAutoReset, err = clients.Pinot.HasAutoReset(ctx, table); err != nil {
		return unread(err)
	}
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
	facts.Owed, facts.Retention, facts.BySize = owed(gaps), source.Retention, source.BySize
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
		} else if isOpen(r.Gap) {
			return nil
		}
	}
	writer, err := kafka.Writer(ctx, backfill.Brokers, backfill.Topic)
	if err == nil {
		writer.Close()
	}
	return err
}
