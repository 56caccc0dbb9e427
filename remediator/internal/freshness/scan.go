package freshness

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	scanOptedInEvery = time.Minute
	scanOthersEvery  = 10 * time.Minute
	// firstLookPause spreads the first searches of a large fleet, each of which has the controller read a table's whole history.
	firstLookPause = time.Second
	// A search finds its gaps without Kafka, and waits no longer than this for it.
	scanKafkaTimeout = 5 * time.Second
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
		if k.optedIn(table) && k.world.Includes(table) {
			k.logFailedSearch(ctx, table, k.scanAndSearch(ctx, client, table))
		}
	}
	for _, table := range k.tableNames() {
		if slices.Contains(tables, table) {
			continue
		}
		// A table that our credentials no longer cover is missing from the list too.
		if _, err := client.TableConfig(ctx, table); !errors.Is(err, pinot.ErrNotFound) {
			continue
		}
		if err := k.forget(ctx, table); err != nil && ctx.Err() == nil {
			level.Warn(k.world.Logger).Log("msg", "Cannot drop the ledger of a deleted table", "table", table, "err", err)
		}
	}
}

func (k *Keeper) scanOthers(ctx context.Context, client *pinot.Client, tables []string) {
	for _, table := range tables {
		if k.optedIn(table) || !k.world.Includes(table) {
			continue
		}
		firstLook := k.ledger(table).Seen == nil
		k.logFailedSearch(ctx, table, k.scan(ctx, client, table))
		k.logFailedSearch(ctx, table, k.refreshReadiness(ctx, client, table))
		if firstLook {
			sleep.For(ctx, firstLookPause)
		}
	}
}

func (k *Keeper) logFailedSearch(ctx context.Context, table string, err error) {
	if err != nil && ctx.Err() == nil {
		level.Warn(k.world.Logger).Log("msg", "Cannot search for gaps", "table", table, "err", err)
	}
}

// Scan looks for new gaps between segments, and returns all of the table's.
func (k *Keeper) Scan(ctx context.Context, table string) ([]journal.Gap, error) {
	err := k.scan(ctx, k.world.Clients().Pinot, table)
	return k.ledger(table).Gaps, err
}

func (k *Keeper) scan(ctx context.Context, client *pinot.Client, table string) error {
	scanning := k.stateOf(table).scanning
	if err := scanning.Acquire(ctx, 1); err != nil {
		return err
	}
	defer scanning.Release(1)
	ledger := k.ledger(table)
	// The end is read first, so that no gap which the segments do not show yet has a copy below it.
	backfillEnd, endKnown := k.backfillEnd(ctx, client, table)
	segments, remade, err := segmentsSince(ctx, client, table, ledger.Seen)
	if err != nil {
		return err
	}
	if remade {
		ledger.Seen = nil
	}
	seams := newSeams(ledger, segments)
	gaps, err := k.findGaps(ctx, client, table, seams, ledger.BackfillEnd)
	if err != nil {
		return err
	}
	// The history of every table, at the first start, would drown the channel.
	onlyLogged := ledger.Seen == nil && !k.optedIn(table)
	err = k.update(ctx, table, func(l *journal.Ledger) error {
		if remade {
			k.startAgain(l, segments)
		}
		if l.Seen == nil {
			l.Seen = map[int]journal.Mark{}
		}
		for partition, list := range segments {
			l.Seen[partition] = mark(list[len(list)-1])
		}
		if endKnown && !lacksSuccessor(segments) {
			l.BackfillEnd = backfillEnd
		}
		for _, gap := range gaps {
			gap.Unannounced = !onlyLogged
			for _, added := range addGap(l, gap) {
				if onlyLogged {
					k.logGap("A gap is older than the ledger", added)
				}
			}
		}
		stopRereadGaps(l, seams)
		// Only a search for holes can tell whether one is still there.
		prune(l, func(g journal.Gap) bool { return g.Is(journal.KindHole) })
		return nil
	})
	if err != nil {
		return err
	}
	return k.announce(ctx, table)
}

// startAgain drops what a ledger knows of an earlier table of the same name.
func (k *Keeper) startAgain(l *journal.Ledger, segments map[int][]pinot.Segment) {
	var kept, dropped []journal.Gap
	for _, g := range l.Gaps {
		if acceptedIn(segments, g) {
			kept = append(kept, g)
		} else {
			dropped = append(dropped, g)
		}
	}
	k.announceDropped(dropped, "The table has been made again.")
	*l = journal.Ledger{LastID: l.LastID, Gaps: kept}
}

func stopRereadGaps(l *journal.Ledger, seams []seam) {
	for i := range l.Gaps {
		g := &l.Gaps[i]
		if isOpen(*g) && slices.ContainsFunc(seams, func(s seam) bool { return s.rereads(*g) }) {
			stopCopy(g, "Pinot has gone back to read these offsets itself.")
		}
	}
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

// findGaps also fills in where each seam's right segment starts. backfillEnd is that of the search before.
func (k *Keeper) findGaps(ctx context.Context, client *pinot.Client, table string, seams []seam, backfillEnd journal.Position) ([]journal.Gap, error) {
	read, err := k.readSeams(ctx, client, table, seams)
	if err != nil {
		return nil, err
	}
	var gaps []journal.Gap
	for i, s := range seams {
		seams[i].start = read[s.right.Name].Start
		if between, ok := s.between(read[s.left.Name], read[s.right.Name]); ok {
			gap := journal.Gap{Table: table, Partition: s.partition, Range: between, Before: mark(s.right), Found: time.Now(), State: journal.GapReported}
			if !s.predatesLedger {
				gap.State = journal.GapOpen
				gap.Checked = backfillEnd
			}
			gaps = append(gaps, gap)
		}
	}
	if len(gaps) == 0 {
		return nil, nil
	}
	config, err := client.TableConfig(ctx, table)
	wanted := k.optedIn(table) && policy.Backfillable(config).Refusal == ""
	ids := map[string]string{}
	for i := range gaps {
		source := config.StreamOf(gaps[i].Partition)
		if _, asked := ids[source.Topic]; wanted && !asked {
			ids[source.Topic] = k.topicID(ctx, source)
		}
		gaps[i].Topic = source.Topic
		gaps[i].TopicID = ids[source.Topic]
		if !wanted {
			gaps[i].State = journal.GapReported
		}
	}
	return gaps, err
}

// readSeams reads the segments on both sides of the seams.
func (k *Keeper) readSeams(ctx context.Context, client *pinot.Client, table string, seams []seam) (metadataByName, error) {
	var segments []pinot.Segment
	for _, s := range seams {
		segments = append(segments, s.left, s.right)
	}
	if len(seams) > 0 && seams[0].predatesLedger {
		return k.readAtOnce(ctx, client, table, segments)
	}
	read := metadataByName{}
	return read, read.readEach(ctx, client, table, segments)
}

// topicID is empty if Kafka does not say. The copier then asks again.
func (k *Keeper) topicID(ctx context.Context, s pinot.Stream) string {
	kafka := k.world.Clients().Kafka
	if kafka == nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, scanKafkaTimeout)
	defer cancel()
	topic, _ := kafka.Describe(ctx, s.Brokers, s.Topic)
	return topic.ID
}

// backfillEnd reads where a table's backfill topic ends. Where that is not known, an earlier end serves: it only makes the copier read more.
func (k *Keeper) backfillEnd(ctx context.Context, client *pinot.Client, table string) (_ journal.Position, known bool) {
	kafka := k.world.Clients().Kafka
	if kafka == nil || !k.optedIn(table) {
		return journal.Position{}, false
	}
	config, err := client.TableConfig(ctx, table)
	if err != nil {
		return journal.Position{}, false
	}
	backfill, objection := policy.BackfillStream(table, config, k.world.Settings().For(table))
	if objection.Refusal != "" {
		return journal.Position{}, false
	}
	ctx, cancel := context.WithTimeout(ctx, scanKafkaTimeout)
	defer cancel()
	topic, err := readTopic(ctx, kafka, backfill)
	return topic.at(topic.held[0].End), err == nil
}

// lacksSuccessor reports whether a partition ends in a finished segment. Its successor may have been deleted, which hides a gap until there is another.
func lacksSuccessor(segments map[int][]pinot.Segment) bool {
	for _, list := range segments {
		if list[len(list)-1].Count(pinot.Online) > 0 {
			return true
		}
	}
	return false
}
