package observe

import (
	"context"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// dropSample is how many offsets are read to see what they hold.
const dropSample = 200

// The words with which a server logs a dropped record. Pinot keeps the last error of a transform or an index, and only logs that of a decoder.
const (
	inDecoder    = `"Failed to decode StreamMessage"`
	afterDecoder = `"Caught exception while"`
)

// A Drop is what is known of some offsets of which all or some became no row.
type Drop struct {
	health.Clue
	// IsProved means that they held records. AreEmpty means that Kafka shows only tombstones, markers or a stray record there.
	IsProved, AreEmpty bool
	// IsUnread means that Kafka was asked for them in vain.
	IsUnread bool
}

// A DropQuery names such offsets, and a consumer that has read them.
type DropQuery struct {
	offsets.Range
	Table    string
	Config   pinot.TableConfig
	Consumer pinot.Consumer
	// Held is what Kafka has of the partition, or nil.
	Held *offsets.Range
	// SparesServers leaves the exception out, as its route would wait for a server that is slow.
	SparesServers bool
}

// Explain asks Pinot and Kafka. Where a read fails, the words to search the log for stand in.
func (q DropQuery) Explain(ctx context.Context, client *pinot.Client, kafka stream.Reader) Drop {
	var drop Drop
	var form string
	if q.Held != nil {
		records, err := q.read(ctx, kafka, offsets.Range{From: max(q.From, q.To-dropSample), To: q.To})
		drop.IsProved = len(records) >= health.FewestDropped
		if err == nil && !drop.IsProved && q.Held.Has(q.To-1) {
			return Drop{AreEmpty: true}
		}
		drop.IsUnread = !drop.IsProved
		if drop.IsProved {
			form = stream.WhyUndecoded(q.Config.StreamOf(q.Consumer.Partition).Decoder.Expects, q.earlier(ctx, kafka), records)
		}
	}
	exception, isHeard := q.lastException(ctx, client)
	words := inDecoder
	switch offset, isOfRecord := exception.Offset(); {
	case isOfRecord && offset >= q.From:
		drop.Exception = exception
		drop.IsProved = drop.IsProved || offset >= q.To-1
		words = afterDecoder
		form = ""
	case !isHeard:
		words = inDecoder + " and " + afterDecoder
	}
	drop.Search = strings.TrimSpace(fmt.Sprintf("%s Search the log of %s for %s.", form, q.Consumer.Server, words))
	return drop
}

func (q DropQuery) lastException(ctx context.Context, client *pinot.Client) (_ pinot.Exception, isHeard bool) {
	if q.SparesServers {
		return pinot.Exception{}, false
	}
	exception, err := client.ExceptionOf(ctx, q.Table, q.Consumer)
	return exception, err == nil
}

// earlier is nil if Kafka has no record from shortly before the range.
func (q DropQuery) earlier(ctx context.Context, kafka stream.Reader) *kgo.Record {
	records, _ := q.read(ctx, kafka, offsets.Range{From: q.From - dropSample, To: q.From})
	if len(records) == 0 {
		return nil
	}
	return records[0]
}

func (q DropQuery) read(ctx context.Context, kafka stream.Reader, r offsets.Range) (records []*kgo.Record, _ error) {
	r = r.Within(*q.Held)
	for record, err := range stream.Records(ctx, kafka, stream.PositionOf(q.Config, q.Consumer.Partition, r.From), r.To) {
		if err != nil {
			return records, err
		}
		if !stream.IsTombstone(record) {
			records = append(records, record)
		}
	}
	return records, nil
}
