package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/topics"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// ErrIncomplete means that the gaps between segments are up to date, and that a hole or a jump may have been missed.
var ErrIncomplete = errors.New("the search for holes, jumps and dropped records is incomplete")

// Search is Scan for a person: it also looks for holes and jumps, and relies on no earlier read.
func (k *Keeper) Search(ctx context.Context, table string) ([]journal.Gap, error) {
	err := k.search(ctx, k.world.Clients().Pinot, table, metadataCache{}, newDrops)
	return k.Ledger(table).Gaps, err
}

// search scans first, so that the gaps between segments are in the ledger. What it finds is kept even if a later read fails.
func (k *Keeper) search(ctx context.Context, client *pinot.Client, table string, cache metadataCache, drops dropScope) error {
	if err := k.scan(ctx, client, table); err != nil || !k.world.Includes(table) {
		return err
	}
	searching := k.stateOf(table).searching
	if err := searching.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("%w: %w", ErrIncomplete, err)
	}
	defer searching.Release(1)
	s := &search{tableReader: tableReader{world: k.world, client: client, table: table}, keeper: k, views: map[int]topics.View{}}
	if err := s.run(ctx, cache, drops); err != nil {
		return fmt.Errorf("%w: %w", ErrIncomplete, err)
	}
	return nil
}

// A search is one look at a table for holes and jumps.
type search struct {
	tableReader
	keeper *Keeper

	config   pinot.TableConfig
	segments map[int][]pinot.Segment
	metadata metadataByName
	views    map[int]topics.View // by position in config.Streams, if Kafka has answered
}

func (s *search) run(ctx context.Context, cache metadataCache, scope dropScope) (err error) {
	// This was read before the segments, and a jump has no copy while its segment is consuming.
	backfillEnd := s.keeper.Ledger(s.table).BackfillEnd
	s.config, err = s.client.TableConfig(ctx, s.table)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, s.keeper.noteReadiness(ctx, s.client, s.table, s.config)) }() // once the new gaps are in the ledger
	s.segments, err = s.client.Segments(ctx, s.table, func(int, int) bool { return true })
	if err != nil {
		return err
	}
	topicsErr := s.readTopics(ctx)
	cuts := s.cuts()
	consuming := s.consumingOnTrimmedPartitions()
	needed := slices.Collect(maps.Values(consuming))
	for _, c := range cuts {
		needed = append(needed, slices.Concat(c.left, c.right)...)
	}
	s.metadata, err = s.readCached(ctx, cache, needed)
	if err != nil {
		return err
	}
	var holes []journal.Gap
	for _, c := range cuts {
		if hole, found := c.hole(s.rules(c.partition), s.metadata); found {
			holes = append(holes, hole)
		}
	}
	jumps, jumpsErr := s.findJumps(ctx, consuming)
	for i := range jumps {
		jumps[i].Checked = backfillEnd
	}
	drops, dropsErr := s.findDrops(ctx, scope)
	for _, gaps := range drops {
		for i := range gaps {
			if gaps[i].Drop.Consuming {
				gaps[i].Checked = backfillEnd
			}
		}
	}
	return errors.Join(topicsErr, jumpsErr, dropsErr, s.record(ctx, append(holes, jumps...), drops))
}

func (s *search) readTopics(ctx context.Context) error {
	kafka := s.world.Clients().Kafka
	if kafka == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, scanKafkaTimeout)
	defer cancel()
	for position, source := range s.config.Streams {
		if !source.IsKafka() || source.Backfill || kafka.LeftOut(source.Brokers) {
			continue
		}
		topic, err := topics.Read(ctx, kafka, source)
		if err != nil {
			return err
		}
		s.views[position] = topic
	}
	return nil
}

func (s *search) rules(id int) account.Rules {
	return account.RulesOf(s.config, id, s.world.Clients().MarkerLag, time.Now())
}

func (s *search) cuts() (cuts []cut) {
	if s.config.TasksRewriteSegments { // no cut is a hole there, so their segments need not be read
		return nil
	}
	for _, partition := range slices.Sorted(maps.Keys(s.segments)) {
		if s.config.StreamOf(partition).IsKafka() {
			cuts = append(cuts, cutsIn(partition, s.segments[partition])...)
		}
	}
	return cuts
}

// held returns what Kafka holds of a partition.
func (s *search) held(id int) offsets.Range {
	position, partition := s.config.Locate(id)
	return s.views[position].Held[partition]
}

// consumingOnTrimmedPartitions returns, by partition, the segments that could have a jump. A consumer jumps only from an offset that has expired.
func (s *search) consumingOnTrimmedPartitions() map[int]pinot.Segment {
	consuming := map[int]pinot.Segment{}
	for partition, list := range s.segments {
		newest := list[len(list)-1]
		if s.held(partition).From > 0 && newest.Count(pinot.Consuming) > 0 {
			consuming[partition] = newest
		}
	}
	return consuming
}

// findJumps goes on after a failure, as one server that does not answer says nothing of the other partitions.
func (s *search) findJumps(ctx context.Context, consuming map[int]pinot.Segment) (jumps []journal.Gap, firstErr error) {
	for _, partition := range slices.Sorted(maps.Keys(consuming)) {
		segment := consuming[partition]
		start, isNumber := s.metadata[segment.Name].Start.Number()
		if !isNumber || start >= s.held(partition).From {
			continue
		}
		jump, found, err := s.findJump(ctx, partition, segment)
		firstErr = cmp.Or(firstErr, err)
		if found {
			place := journal.GapPlace{Inside: mark(segment), Before: journal.Mark{Sequence: segment.Sequence + 1}}
			jumps = append(jumps, journal.Gap{Kind: journal.KindJump, Partition: partition, Range: jump, GapPlace: place})
		}
	}
	return jumps, firstErr
}

// findJump returns the jump that every replica reports, if Kafka confirms that it held records.
func (s *search) findJump(ctx context.Context, id int, segment pinot.Segment) (_ offsets.Range, found bool, err error) {
	reported, err := s.client.ReportedJumps(ctx, s.table, segment.Name)
	if err != nil {
		return offsets.Range{}, false, err
	}
	jumped := account.Segment{Sequence: segment.Sequence, Uncounted: true, Replicas: segment.Count(pinot.Consuming), Jumps: reported}
	jumped.Range = jumped.CommonJump()
	position, _ := s.config.Locate(id)
	p := account.Partition{
		Rules:     s.rules(id),
		Segments:  []account.Segment{jumped},
		Held:      new(s.held(id)),
		Cleanup:   s.views[position].Cleanup(),
		HasRecord: map[offsets.Range]bool{},
	}
	for _, probe := range account.Reconcile(p).Probes {
		p.HasRecord[probe], err = s.hasRecord(ctx, id, probe)
		if err != nil {
			return offsets.Range{}, false, err
		}
	}
	jump, found := account.Reconcile(p).First(account.Jump)
	return jump, found, nil
}

func (s *search) hasRecord(ctx context.Context, id int, probe offsets.Range) (bool, error) {
	kafka := s.world.Clients().Kafka
	if kafka == nil {
		return false, errors.New("a reload has turned Kafka access off")
	}
	ctx, cancel := context.WithTimeout(ctx, scanKafkaTimeout)
	defer cancel()
	return stream.HasRecord(ctx, kafka, stream.PositionOf(s.config, id, probe.From), probe.To)
}

func (s *search) nameSource(found []journal.Gap) {
	for i := range found {
		position, _ := s.config.Locate(found[i].Partition)
		found[i].Table = s.table
		found[i].Topic = s.config.StreamOf(found[i].Partition).Topic
		found[i].TopicID = s.views[position].ID
	}
}

// record writes what has been found to the ledger. The drops are by segment.
func (s *search) record(ctx context.Context, found []journal.Gap, drops map[string][]journal.Gap) error {
	s.nameSource(found)
	err := s.keeper.Update(ctx, s.table, func(l *journal.Ledger) error {
		for _, g := range dropRefilled(l, s.segments) {
			s.world.logGap("Segments of a hole are back, so it leaves the ledger", g)
		}
		for _, g := range found {
			addMissing(l, g, time.Now())
		}
		for _, segment := range slices.Sorted(maps.Keys(drops)) {
			s.nameSource(drops[segment])
			setDrops(l, segment, drops[segment], time.Now())
			found = append(found, drops[segment]...)
		}
		gone := prune(l, func(g journal.Gap) bool {
			return slices.ContainsFunc(found, func(shown journal.Gap) bool { return sameRecords(g, shown) })
		})
		s.world.Dropping(gone)
		return nil
	})
	if err != nil {
		return err
	}
	return s.keeper.Announce(ctx, s.table)
}
