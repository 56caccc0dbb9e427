package freshness

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/copymark"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// An origin is a copy's mark, in the ledger's terms.
type origin struct {
	topic, topicID string
	partition      int // Pinot's id
	journal.Range
}

func originOf(record *kgo.Record) (_ origin, marked bool) {
	m, marked := copymark.Of(record)
	return origin{topic: m.Topic, topicID: m.TopicID, partition: m.Partition, Range: journal.Range{From: m.From, To: m.To}}, marked
}

// overlaps goes by the topic's name alone.
func (o origin) overlaps(g *journal.Gap) bool {
	return o.partition == g.Partition && o.topic == g.Topic && o.Overlaps(g.Range)
}

// idsDiffer is false where either id is unknown.
func idsDiffer(a, b string) bool { return a != "" && b != "" && a != b }

// markedCopies returns the copies of a gap's next records.
func markedCopies(g journal.Gap, records []*kgo.Record) []*kgo.Record {
	copies := make([]*kgo.Record, len(records))
	from := g.Next
	for i, r := range records {
		mark := copymark.Mark{Topic: g.Topic, TopicID: g.TopicID, Partition: g.Partition, From: from, To: r.Offset + 1}
		headers := append(slices.Clip(r.Headers), mark.Header())
		copies[i] = &kgo.Record{Key: r.Key, Value: r.Value, Headers: headers, Timestamp: r.Timestamp}
		from = mark.To
	}
	return copies
}
