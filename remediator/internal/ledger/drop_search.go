package ledger

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/topics"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

const (
	// newestForDrops is how many of each partition's segments are looked at, besides those that have a gap already.
	newestForDrops = 20
	// lastRowWithin is over how many offsets the last row's record is looked for.
	lastRowWithin = 20_000
	// mixedSample is how many offsets must all hold a record, for a shortfall not to be put down to markers or tombstones.
	mixedSample = 2000
	// dropReadTimeout bounds one read of Kafka.
	dropReadTimeout = 20 * time.Second
)

// A dropScope says which segments a search looks at for dropped records.
type dropScope int

const (
	// knownDrops keeps the ledger's own up to date.
	knownDrops dropScope = iota
	// newDrops is for a person, or an alert.
	newDrops
)

// A dropSearch is the part of a search that looks for records which became no row. It needs Kafka access.
type dropSearch struct {
	*search
	kafka     topics.Kafka
	gaps      []journal.Gap
	consumers pinot.Consumers
	// counts has the numbers of rows that were found in each consuming segment.
	counts map[string][]int64
}

// findDrops returns, for each segment that it could judge, the gaps that this has.
func (s *search) findDrops(ctx context.Context, scope dropScope) (map[string][]journal.Gap, error) {
	d := dropSearch{search: s, kafka: s.world.Clients().Kafka, gaps: s.keeper.Ledger(s.table).Gaps}
	found := d.ofVanishedSegments()
	if d.kafka == nil || s.config.DropsWhileConsuming() || s.config.SplitsRecords {
		return found, nil
	}
	if err := d.readBackfillTopic(ctx, scope); err != nil {
		return found, err
	}
	chosen := d.choose(scope)
	metadata, err := d.read(ctx, slices.Concat(slices.Collect(maps.Values(chosen))...))
	if err != nil {
		return found, err
	}
	for _, id := range slices.Sorted(maps.Keys(chosen)) {
		for _, segment := range chosen[id] {
			gaps, isJudged, failure := d.judge(ctx, id, segment, metadata[segment.Name])
			err = cmp.Or(err, failure)
			if isJudged && failure == nil {
				found[segment.Name] = gaps
			}
		}
	}
	return found, err
}

// The backfill stream drops the copies too, if the table's config does not read them after all.
func (d *dropSearch) readBackfillTopic(ctx context.Context, scope dropScope) error {
	hasCopiedDrops := slices.ContainsFunc(d.gaps, func(g journal.Gap) bool { return g.Is(journal.KindDropped) && g.Records > 0 })
	hasOwnDrops := slices.ContainsFunc(d.gaps, func(g journal.Gap) bool {
		return g.Is(journal.KindDropped) && g.Partition == policy.BackfillPartition()
	})
	source := d.config.StreamOf(policy.BackfillPartition())
	if isWorthReading := hasOwnDrops || (hasCopiedDrops && scope == newDrops); !isWorthReading || !source.Backfill {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, scanKafkaTimeout)
	defer cancel()
	position, _ := d.config.Locate(policy.BackfillPartition())
	view, err := topics.Read(ctx, d.kafka, source)
	d.views[position] = view
	return err
}

// A segment that has been deleted is a hole, or is past its retention. One that was given up is read again by the next.
func (d *dropSearch) ofVanishedSegments() map[string][]journal.Gap {
	found := map[string][]journal.Gap{}
	for _, g := range d.gaps {
		isThere := func(s pinot.Segment) bool {
			return s.Name == g.Inside.Segment && s.Count(pinot.Offline) < len(s.Replicas)
		}
		if g.Is(journal.KindDropped) && !slices.ContainsFunc(d.segments[g.Partition], isThere) {
			found[g.Inside.Segment] = nil
		}
	}
	return found
}

func (d *dropSearch) choose(scope dropScope) map[int][]pinot.Segment {
	chosen := map[int][]pinot.Segment{}
	for id, segments := range d.segments {
		for i, segment := range segments {
			isNew := scope == newDrops && i >= len(segments)-newestForDrops
			isKnown := slices.ContainsFunc(d.gaps, func(g journal.Gap) bool { return isDroppedIn(segment.Name)(g) && isReplaceable(g) })
			if (isNew || isKnown) && d.held(id).Size() > 0 {
				chosen[id] = append(chosen[id], segment)
			}
		}
	}
	return chosen
}

// read asks for the offsets before the rows, so that a busy consumer shows no shortfall.
func (d *dropSearch) read(ctx context.Context, segments []pinot.Segment) (_ metadataByName, err error) {
	var query pinot.CopyQuery
	replicas := 0
	for _, segment := range segments {
		if segment.Count(pinot.Consuming) > 0 {
			query.Segments = append(query.Segments, segment.Name)
			replicas = max(replicas, len(segment.Replicas))
		}
	}
	if len(query.Segments) > 0 {
		if d.consumers, err = d.client.Consumers(ctx, d.table); err != nil {
			return nil, err
		}
		if err := d.countRows(ctx, query, replicas); err != nil {
			return nil, err
		}
	}
	metadata := metadataByName{}
	return metadata, d.readMetadata(ctx, metadata, segments, fewSingly)
}

// countRows asks twice for each replica, as the broker picks one for each query. Any of them may be the one that commits.
func (d *dropSearch) countRows(ctx context.Context, query pinot.CopyQuery, replicas int) error {
	d.counts = map[string][]int64{}
	for range 2 * replicas {
		copies, err := d.client.Copies(ctx, d.table, query)
		if err != nil {
			return err
		}
		for name, found := range copies {
			d.counts[name] = append(d.counts[name], found.Rows)
		}
	}
	return nil
}

func (d *dropSearch) judge(ctx context.Context, id int, segment pinot.Segment, metadata pinot.SegmentMetadata) (gaps []journal.Gap, isJudged bool, err error) {
	short, consumers, isJudged := d.measure(segment, metadata)
	if !isJudged || short.shortfall() < health.FewestDropped {
		return nil, isJudged, nil
	}
	held := d.held(id)
	known := slices.DeleteFunc(slices.Clone(d.gaps), func(g journal.Gap) bool { return !isDroppedIn(segment.Name)(g) })
	mayHaveJumped := short.From < held.From
	if mayHaveJumped && (len(known) == 0 || short.To <= held.From) {
		return nil, false, nil
	}
	if short.isConsuming && short.rows > 0 && !short.isUneven && !mayHaveJumped {
		if short.lastRowEnd, err = d.lastRowEnd(ctx, id, short, consumers); err != nil {
			return nil, false, err
		}
	}
	barren, mixed := short.split(known)
	if barren.Size() >= health.FewestDropped {
		gap, hasRecord, err := d.gapOf(ctx, id, short, barren)
		if err != nil {
			return nil, false, err
		}
		if hasRecord {
			gaps = append(gaps, gap)
		}
	}
	among := mixed.Size() - short.rows
	isKnown := len(gaps) == 0 && short.stillLacks(known)
	isWorthListing := isMany(among, mixed.Size()) || (len(gaps) > 0 && among > 0)
	if !isKnown && !isWorthListing {
		return gaps, true, nil
	}
	if !isKnown {
		if isDense, err := d.isDense(ctx, id, mixed); !isDense {
			return gaps, true, err
		}
	}
	gap, _, err := d.gapOf(ctx, id, short, mixed)
	gap.Unproved = true
	gap.Drop.Mixed = true
	gap.Drop.Records = among
	if !short.isConsuming {
		gap.Reason = "They cannot be told from the good records among them, and a copy would repeat those. Have the producer send them again, and then dismiss the gap."
	}
	return append(gaps, gap), true, err
}

// measure is false while a commit, a replay or a task keeps the rows from being set against the offsets.
func (d *dropSearch) measure(segment pinot.Segment, metadata pinot.SegmentMetadata) (s shortSegment, consumers []pinot.Consumer, isKnown bool) {
	s = shortSegment{mark: mark(segment), rows: metadata.Rows, isConsuming: metadata.Status == pinot.InProgress}
	start, hasStart := metadata.Start.Number()
	end, hasEnd := metadata.End.Number()
	if !s.isConsuming {
		s.Range = offsets.Range{From: start, To: end}
		isAsCommitted := metadata.Status == pinot.Done && !d.config.TasksRewriteSegments && !d.config.CompactsAtCommit
		return s, nil, hasStart && hasEnd && isAsCommitted
	}
	var reached []int64
	for _, consumer := range d.consumers.List {
		if offset, isNumber := consumer.Offset.Number(); isNumber && consumer.Segment == segment.Name {
			consumers = append(consumers, consumer)
			reached = append(reached, offset)
		}
	}
	counts := d.counts[segment.Name]
	if !hasStart || len(counts) == 0 || len(reached) == 0 || len(reached) < segment.Count(pinot.Consuming) {
		return s, nil, false
	}
	s.Range = offsets.Range{From: start, To: slices.Min(reached)}
	s.rows = slices.Min(counts)
	s.isUneven = s.rows != slices.Max(counts)
	// The broker may not know a new segment yet.
	someHasNoRow := slices.ContainsFunc(consumers, func(c pinot.Consumer) bool { return c.NoRowYet })
	someHasRows := slices.ContainsFunc(consumers, func(c pinot.Consumer) bool { return !c.NoRowYet })
	s.isUneven = s.isUneven || (someHasNoRow && someHasRows)
	return s, consumers, someHasNoRow == (s.rows == 0)
}

// lastRowEnd finds the last row's record by its time stamp, which Pinot gives to the millisecond. Of several with that time it takes the last.
func (d *dropSearch) lastRowEnd(ctx context.Context, id int, s shortSegment, consumers []pinot.Consumer) (*int64, error) {
	var stamps []int64
	for _, consumer := range consumers {
		if consumer.AvailabilityLag == nil {
			return nil, nil
		}
		stamps = append(stamps, consumer.LastRow.Add(-*consumer.AvailabilityLag).UnixMilli())
	}
	if slices.Min(stamps) != slices.Max(stamps) {
		return nil, nil
	}
	earliest := s.From + s.rows - 1
	var end *int64
	err := d.each(ctx, id, offsets.Range{From: earliest, To: min(s.To, earliest+lastRowWithin)}, func(record *kgo.Record) bool {
		if record.Timestamp.UnixMilli() == stamps[0] {
			end = new(record.Offset + 1)
		}
		return true
	})
	if end != nil && *end == earliest+lastRowWithin { // more may follow
		return nil, err
	}
	return end, err
}

// isDense reports whether the last offsets of a range all hold a record.
func (d *dropSearch) isDense(ctx context.Context, id int, r offsets.Range) (bool, error) {
	sample := offsets.Range{From: max(r.From, r.To-mixedSample), To: r.To}
	var records int64
	err := d.each(ctx, id, sample, func(*kgo.Record) bool {
		records++
		return true
	})
	return err == nil && records == sample.Size(), err
}

func (d *dropSearch) gapOf(ctx context.Context, id int, s shortSegment, r offsets.Range) (_ journal.Gap, hasRecord bool, _ error) {
	source := d.config.StreamOf(id)
	place := journal.GapPlace{Inside: s.mark, Before: journal.Mark{Sequence: s.mark.Sequence + 1}}
	g := journal.Gap{Kind: journal.KindDropped, Partition: id, Range: r, GapPlace: place}
	g.Drop = journal.Drop{Records: r.Size(), Rows: s.rows, Consuming: s.isConsuming, Decoder: source.Decoder.Sum}
	first, err := d.firstRecord(ctx, id, r)
	if err != nil || first == nil {
		return g, false, err
	}
	if g.Drop.Misfit, err = d.misfitIn(ctx, id, r); err != nil {
		return g, false, err
	}
	if s.isConsuming && s.From < r.From {
		misfit, err := d.misfitIn(ctx, id, offsets.Range{From: s.From, To: r.From})
		if err != nil {
			return g, false, err
		}
		g.Drop.RowsMisfit = misfit != ""
	}
	topic, err := d.kafka.Topic(ctx, source.Brokers, source.Topic)
	if topic.Retention > 0 && first.Timestamp.UnixMilli() > 0 {
		g.Drop.Expires = first.Timestamp.Add(topic.Retention).UTC()
	}
	return g, true, err
}

// misfitIn says why the present decoder cannot read some of the first records of a range, if their form shows that.
func (d *dropSearch) misfitIn(ctx context.Context, id int, r offsets.Range) (misfit string, err error) {
	var read, unfit int
	err = d.each(ctx, id, r.Below(r.From+mixedSample), func(record *kgo.Record) bool {
		read++
		if why := stream.Misfit(d.config.StreamOf(id).Decoder.Expects, record); why != "" {
			misfit = why
			unfit++
		}
		return true
	})
	if isStray := unfit < min(read, health.FewestDropped); isStray {
		return "", err
	}
	return misfit, err
}

// firstRecord is nil if the start of the range has only markers and tombstones.
func (d *dropSearch) firstRecord(ctx context.Context, id int, r offsets.Range) (first *kgo.Record, err error) {
	r = r.Within(d.held(id))
	err = d.each(ctx, id, r.Below(r.From+lastRowWithin), func(record *kgo.Record) bool {
		first = record
		return false
	})
	return first, err
}

// each passes over tombstones, and over what Kafka no longer has.
func (d *dropSearch) each(ctx context.Context, id int, r offsets.Range, take func(*kgo.Record) (wantsMore bool)) error {
	ctx, cancel := context.WithTimeout(ctx, dropReadTimeout)
	defer cancel()
	r = r.Within(d.held(id))
	for record, err := range stream.Records(ctx, d.kafka, stream.PositionOf(d.config, id, r.From), r.To) {
		if err != nil {
			return err
		}
		if !stream.IsTombstone(record) && !take(record) {
			break
		}
	}
	return nil
}
