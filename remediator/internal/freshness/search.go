package freshness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// ErrIncomplete means that the gaps between segments are up to date, and that a hole or a jump may have been missed.
var ErrIncomplete = errors.New("the search for holes and jumps is incomplete")

// Search is Scan for a person: it also looks for holes and jumps, and relies on no earlier read.
func (k *Keeper) Search(ctx context.Context, table string) ([]journal.Gap, error) {
	client := k.world.Clients().Pinot
	err := k.scan(ctx, client, table)
	if err == nil && k.world.Includes(table) {
		err = k.searchMissing(ctx, client, table, metadataCache{})
	}
	return k.ledger(table).Gaps, err
}

// scanAndSearch is Search for a table that is searched again and again.
func (k *Keeper) scanAndSearch(ctx context.Context, client *pinot.Client, table string) error {
	if err := k.scan(ctx, client, table); err != nil {
		return err
	}
	return k.searchMissing(ctx, client, table, k.stateOf(table).metadata)
}

// searchMissing follows a scan, so that the gaps between segments are in the ledger first. What it finds is kept even if a later read fails.
func (k *Keeper) searchMissing(ctx context.Context, client *pinot.Client, table string, cache metadataCache) error {
	searching := k.stateOf(table).searching
	if err := searching.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("%w: %w", ErrIncomplete, err)
	}
	defer searching.Release(1)
	s := &search{Keeper: k, client: client, table: table, topics: map[int]topicView{}}
	if err := s.run(ctx, cache); err != nil {
		return fmt.Errorf("%w: %w", ErrIncomplete, err)
	}
	return nil
}

// A search is one look at a table for holes and jumps.
type search struct {
	*Keeper
	client *pinot.Client
	table  string

	config   pinot.TableConfig
	segments map[int][]pinot.Segment
	metadata metadataByName
	topics   map[int]topicView // by position in config.Streams, if Kafka has answered
}

func (s *search) run(ctx context.Context, cache metadataCache) (err error) {
	// This was read before the segments, and a jump has no copy while its segment is consuming.
	backfillEnd := s.ledger(s.table).BackfillEnd
	s.config, err = s.client.TableConfig(ctx, s.table)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, s.noteReadiness(ctx, s.client, s.table, s.config)) }() // once the new gaps are in the ledger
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
	s.metadata, err = s.readCached(ctx, s.client, s.table, cache, needed)
	if err != nil {
		return err
	}
	jumps, jumpsErr := s.findJumps(ctx, consuming)
	for i := range jumps {
		jumps[i].Checked = backfillEnd
	}
	return errors.Join(topicsErr, jumpsErr, s.record(ctx, append(s.findHoles(cuts), jumps...)))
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
		topic, err := readTopic(ctx, kafka, source)
		if err != nil {
			return err
		}
		s.topics[position] = topic
	}
	return nil
}

func (s *search) rules() account.Rules {
	rules := account.Rules{TasksRemoveSegments: s.config.TasksRewriteSegments, MarkerLag: s.world.Clients().MarkerLag}
	if s.config.Retention > 0 {
		rules.RetainedFrom = time.Now().Add(-s.config.Retention)
	}
	return rules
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

func (s *search) findHoles(cuts []cut) (holes []journal.Gap) {
	for _, c := range cuts {
		if hole, found := c.hole(s.rules(), s.metadata); found {
			holes = append(holes, hole)
		}
	}
	return holes
}

// held returns what Kafka holds of a partition.
func (s *search) held(id int) (_ stream.Range, known bool) {
	position, partition := s.config.Locate(id)
	held, known := s.topics[position].held[partition]
	return held, known
}

// consumingOnTrimmedPartitions returns, by partition, the segments that could have a jump. A consumer jumps only from an offset that has expired.
func (s *search) consumingOnTrimmedPartitions() map[int]pinot.Segment {
	consuming := map[int]pinot.Segment{}
	for partition, list := range s.segments {
		newest := list[len(list)-1]
		held, _ := s.held(partition)
		if held.Start > 0 && newest.Count(pinot.Consuming) > 0 {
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
		held, _ := s.held(partition)
		if !isNumber || start >= held.Start {
			continue
		}
		offsets, found, err := s.findJump(ctx, partition, segment)
		if err != nil && firstErr == nil {
			firstErr = err
		}
		if found {
			next := journal.Mark{Sequence: segment.Sequence + 1}
			jumps = append(jumps, journal.Gap{Kind: journal.KindJump, Partition: partition, Range: offsets, Inside: mark(segment), Before: next})
		}
	}
	return jumps, firstErr
}

// findJump returns the jump that every replica reports, if Kafka confirms that it held records.
func (s *search) findJump(ctx context.Context, id int, segment pinot.Segment) (_ journal.Range, found bool, err error) {
	reported, err := s.client.ReportedJumps(ctx, s.table, segment.Name)
	if err != nil {
		return journal.Range{}, false, err
	}
	jump, isCommon := commonJump(segment, reported)
	if !isCommon {
		return journal.Range{}, false, nil
	}
	position, _ := s.config.Locate(id)
	held, _ := s.held(id)
	p := account.Partition{
		Rules:     s.rules(),
		Segments:  []account.Segment{{Name: segment.Name, Sequence: segment.Sequence, Range: jump, Uncounted: true, Jumps: []account.Range{jump}}},
		Held:      &account.Range{From: held.Start, To: held.End},
		Cleanup:   s.topics[position].cleanup,
		HasRecord: map[account.Range]bool{},
	}
	for _, probe := range account.Reconcile(p).Probes {
		p.HasRecord[probe], err = s.hasRecord(ctx, id, journal.Range(probe))
		if err != nil {
			return journal.Range{}, false, err
		}
	}
	offsets, found := findingOf(account.Reconcile(p), account.Jump)
	return offsets, found, nil
}

func (s *search) hasRecord(ctx context.Context, id int, offsets journal.Range) (bool, error) {
	kafka := s.world.Clients().Kafka
	if kafka == nil {
		return false, errors.New("a reload has turned Kafka access off")
	}
	ctx, cancel := context.WithTimeout(ctx, scanKafkaTimeout)
	defer cancel()
	for from := offsets.From; from < offsets.To; {
		records, next, err := kafka.Read(ctx, positionIn(s.config, id, from), offsets.To, 1)
		if err != nil || len(records) > 0 {
			return len(records) > 0, err
		}
		if next == from {
			return false, fmt.Errorf("partition %d gives nothing at offset %d yet: a producer's transaction may be open there", id, from)
		}
		from = next
	}
	return false, nil
}

// record writes what has been found to the ledger.
func (s *search) record(ctx context.Context, found []journal.Gap) error {
	for i := range found {
		position, _ := s.config.Locate(found[i].Partition)
		found[i].Table = s.table
		found[i].Topic = s.config.StreamOf(found[i].Partition).Topic
		found[i].TopicID = s.topics[position].ID
	}
	err := s.update(ctx, s.table, func(l *journal.Ledger) error {
		for _, g := range dropRefilled(l, s.segments) {
			s.logGap("Segments of a hole are back, so it leaves the ledger", g)
		}
		for _, g := range found {
			addMissing(l, g, time.Now())
		}
		prune(l, func(g journal.Gap) bool {
			return slices.ContainsFunc(found, func(shown journal.Gap) bool { return sameRecords(g, shown) })
		})
		return nil
	})
	if err != nil {
		return err
	}
	return s.announce(ctx, s.table)
}
