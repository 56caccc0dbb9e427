package backfill

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/copymark"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// isCopyOf goes by the topic's name alone.
func isCopyOf(origin copymark.Mark, g *journal.Gap) bool {
	return origin.Partition == g.Partition && origin.Topic == g.Topic && origin.Overlaps(g.Range)
}

// markedCopies returns the copies of a gap's next records.
func markedCopies(g journal.Gap, records []*kgo.Record) []*kgo.Record {
	copies := make([]*kgo.Record, len(records))
	from := g.Next
	for i, r := range records {
		mark := copymark.Mark{Topic: g.Topic, TopicID: g.TopicID, Partition: g.Partition, Range: offsets.Range{From: from, To: r.Offset + 1}}
		headers := append(slices.Clip(r.Headers), mark.Header())
		copies[i] = &kgo.Record{Key: r.Key, Value: r.Value, Headers: headers, Timestamp: r.Timestamp}
		from = mark.To
	}
	return copies
}
