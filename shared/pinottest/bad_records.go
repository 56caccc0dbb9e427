package pinottest

import (
	"context"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// The traces that a record can leave when it stops a build.
const (
	InvalidJSON = "com.fasterxml.jackson.core.JsonParseException: Unrecognized token 'secret'\n" +
		"\tat org.apache.pinot.segment.local.segment.creator.impl.inv.json.BaseJsonIndexCreator.add(BaseJsonIndexCreator.java:104)\n"
	// UnknownFailure has no sign of a record, and none of the machine.
	UnknownFailure = "java.lang.NullPointerException\n\tat org.apache.pinot.segment.local.startree.v2.builder.BaseSingleTreeBuilder.build(Builder.java:1)\n"

	diskFull = "java.lang.RuntimeException: the build failed\nCaused by: java.io.IOException: No space left on device\n"
)

// The decoders, by their class.
const (
	JSONDecoder     = "org.apache.pinot.plugin.inputformat.json.JSONMessageDecoder"
	RegistryDecoder = "org.apache.pinot.plugin.inputformat.json.confluent.KafkaConfluentSchemaRegistryJsonMessageDecoder"
	// AnyDecoder reads records of both forms.
	AnyDecoder = "com.example.AnyDecoder"

	decoderKey = "stream.kafka.decoder.class.name"
)

// A fatalRecord stops the build of the segment that has it.
type fatalRecord struct {
	offset int64
	trace  string
	// Pinot lets a peer commit only some time after the replica that it chose has died.
	died      *consumer
	takenOver time.Time
}

// ProduceFatal adds a record that stops a build with a trace. With InvalidJSON, a config that has skipInvalidJson gets past it.
func (t *Table) ProduceFatal(partition int, trace string) {
	t.change(func() {
		p := t.partition(partition)
		p.fatal = &fatalRecord{offset: p.log.end, trace: trace}
	})
	t.Produce(partition, 1)
}

// SkipInvalidJSON is a person's edit of the config.
func (t *Table) SkipInvalidJSON() {
	t.change(func() {
		t.skipsInvalidJSON = true
		t.noteEdit()
	})
}

// survivesBuild is false while the commit waits for a replica that has died.
func (t *Table) survivesBuild(p *partition, c *consumer) bool {
	f := p.fatal
	if f == nil || f.offset < p.start || f.offset >= c.offset || (c.shape.skipsInvalidJSON && f.trace == InvalidJSON) {
		return true
	}
	if f.died == nil || t.clock.After(f.takenOver) || c.started.After(f.died.started) {
		c.dead = true
		c.trace = f.trace
		f.died = c
		f.takenOver = t.clock.Add(2 * time.Minute)
	}
	return false
}

func (t *Table) jsonIndexSettings() string {
	if t.skipsInvalidJSON {
		return `"jsonIndexConfigs": {"name": {"skipInvalidJson": true}}`
	}
	return `"jsonIndexColumns": ["name"]`
}

// An oddRun is a time in which one record in so many has a schema registry's prefix, or no value.
type oddRun struct {
	Span
	oneIn     int64
	tombstone bool
}

func (r oddRun) count(from, to int64) int64 {
	from, to = max(from, r.From), min(to, r.To)
	if to <= from {
		return 0
	}
	return (to+r.oneIn-1)/r.oneIn - (from+r.oneIn-1)/r.oneIn
}

// PrefixRecords gives a schema registry's prefix to one in so many of the records that come from now on. 0 ends that.
func (t *Table) PrefixRecords(partition int, oneIn int64) {
	t.change(func() {
		l := &t.partition(partition).log
		l.odd = slices.Clone(l.odd)
		for i := range l.odd {
			l.odd[i].To = min(l.odd[i].To, l.end)
		}
		if oneIn > 0 {
			l.odd = append(l.odd, oddRun{Span: Span{l.end, math.MaxInt64}, oneIn: oneIn})
		}
	})
}

// ProduceTombstones adds records that have no value.
func (t *Table) ProduceTombstones(partition int, n int64) {
	t.change(func() {
		l := &t.partition(partition).log
		l.odd = append(slices.Clone(l.odd), oddRun{Span: Span{l.end, l.end + n}, oneIn: 1, tombstone: true})
	})
	t.Produce(partition, n)
}

// SetDecoder changes that of the first stream. Consumers that have started go on with their old one.
func (t *Table) SetDecoder(class string) { t.Configure(0, decoderKey, class) }

func (t *Table) decoder() string {
	if t.streams == nil {
		return ""
	}
	return t.streams[0][decoderKey]
}

// decoded takes the rows that a stretch would have if every record were plain.
func (s stretch) decoded(from, to, rows int64) int64 {
	var prefixed int64
	for _, r := range s.log.odd {
		if r.tombstone {
			rows -= r.count(from, to)
		} else {
			prefixed += r.count(from, to)
		}
	}
	switch s.shape.decoder {
	case AnyDecoder:
		return rows
	case RegistryDecoder:
		return prefixed
	}
	return max(0, rows-prefixed/s.shape.keepOneIn)
}

// lastRowOf takes a stretch that has rows.
func (t *Table) lastRowOf(s stretch) (offset int64) {
	if len(s.log.odd) == 0 {
		return s.to - 1
	}
	hasNoRowFrom := func(i int) bool { return t.rowsBetween(s, s.from+int64(i), s.to) == 0 }
	return s.from + int64(sort.Search(int(s.to-s.from), hasNoRowFrom)) - 1
}

func (l log) value(offset int64) []byte {
	i := slices.IndexFunc(l.odd, func(r oddRun) bool { return r.count(offset, offset+1) > 0 })
	switch {
	case i < 0:
		return []byte(`{"name": "secret"}`)
	case l.odd[i].tombstone:
		return nil
	}
	return []byte("\x00\x00\x00\x00\x07" + `{"name": "secret"}`)
}

// Read answers as stream.Pool does.
func (c *Cluster) Read(_ context.Context, from stream.Position, to int64, most int) (records []*kgo.Record, next int64, _ error) {
	const mostAtOnce = 5000
	c.mu.Lock()
	defer c.mu.Unlock()
	t, index, err := c.topic(from.Topic)
	if err != nil {
		return nil, from.Offset, err
	}
	l := t.partition(index*10000 + from.Partition).log
	for next = from.Offset; next < min(to, l.end) && len(records) < min(most, mostAtOnce); next++ {
		if !slices.ContainsFunc(l.holes, func(hole Span) bool { return hole.From <= next && next < hole.To }) {
			records = append(records, &kgo.Record{Topic: from.Topic, Offset: next, Value: l.value(next), Timestamp: l.timeOf(next).Truncate(time.Millisecond)})
		}
	}
	return records, next, nil
}
