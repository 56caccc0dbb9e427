package pinottest

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// A log is a stream partition. The offsets from lastRecord up to end hold nothing that a consumer gets.
type log struct {
	start, lastRecord, end int64
	runs                   []run
	holes                  []Span // offsets that hold no record
	odd                    []oddRun
	remakes                int64 // how often the topic has been made again
}

func (l log) holds(offset int64) bool { return l.start <= offset && offset <= l.end }

func (l log) span(from, to int64) Span {
	return Span{l.remakes*TopicStride + from, l.remakes*TopicStride + max(from, to)}
}

// A run is records that came at a steady rate, or all at once if the rate is 0.
type run struct {
	from int64
	at   time.Time
	rate int64
}

func (l *log) rate() int64 { return l.runs[len(l.runs)-1].rate }

func (l *log) setRate(now time.Time, rate int64) { l.runs = append(l.runs, run{l.end, now, rate}) }

func (l *log) append(n int64) {
	if n > 0 {
		l.end += n
		l.lastRecord = l.end
	}
}

// recordFrom passes over the offsets that hold no record.
func (l *log) recordFrom(offset int64) int64 {
	for _, hole := range l.holes {
		if hole.From <= offset && offset < hole.To {
			offset = hole.To
		}
	}
	return offset
}

func (l *log) timeOf(offset int64) time.Time {
	for _, r := range slices.Backward(l.runs) {
		if r.from <= offset && r.rate > 0 {
			return r.at.Add(time.Duration((offset-r.from)/r.rate+1) * time.Second)
		} else if r.from <= offset {
			return r.at
		}
	}
	return time.Time{}
}

func (t *Table) topicName(index int) string { return t.spec.Name + "/" + strconv.Itoa(index) }

func (c *Cluster) topic(name string) (*Table, int, error) {
	table, position, _ := strings.Cut(name, "/")
	index, _ := strconv.Atoi(position)
	t := c.tables[table]
	if t == nil || c.streamCut {
		return nil, 0, errors.New("kafka: unable to dial")
	}
	t.advance()
	return t, index, nil
}

// Topic answers as stream.Pool does.
func (c *Cluster) Topic(_ context.Context, _, name string) (stream.Topic, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t, index, err := c.topic(name)
	if err != nil {
		return stream.Topic{}, err
	}
	topic := stream.Topic{Partitions: map[int]offsets.Range{}, Retention: t.spec.Retention, Cleanup: stream.NeverCompacted}
	if t.spec.Compacted {
		topic.Cleanup = stream.Compacted
	}
	for _, p := range t.partitions {
		if p.topic() == index {
			topic.Partitions[p.id%10000] = offsets.Range{From: p.log.start, To: p.log.end}
		}
	}
	return topic, nil
}

// NextRecord answers as stream.Pool does.
func (c *Cluster) NextRecord(_ context.Context, at stream.Position) (stream.Record, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t, index, err := c.topic(at.Topic)
	if err != nil {
		return stream.Record{}, err
	}
	p := t.partition(index*10000 + at.Partition)
	if l := p.log; at.Offset < l.lastRecord {
		next := l.recordFrom(at.Offset)
		return stream.Record{Found: true, Offset: next, Time: l.timeOf(next).Truncate(time.Millisecond), Reach: p.reachFrom(at.Offset)}, nil
	}
	return stream.Record{}, nil
}
