package backfill

import (
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/copymark"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/topics"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// layoutOf has a letter for each offset: S for a spacer, c for a copy, and a dot where a consumer gets nothing.
func layoutOf(t *testing.T, kafka topics.Kafka) string {
	topic, err := kafka.Topic(t.Context(), "", "backfill")
	must(t, err)
	end := topic.Partitions[0].To
	layout := []byte(strings.Repeat(".", int(end)))
	for at := (stream.Position{Topic: "backfill", ReadCommitted: true}); at.Offset < end; {
		records, next, err := kafka.Read(t.Context(), at, end, 100)
		if err != nil || next == at.Offset {
			t.Fatal(at, err)
		}
		for _, r := range records {
			layout[r.Offset] = 'c'
			if copymark.IsSpacer(r) && r.Value == nil {
				layout[r.Offset] = 'S'
			}
		}
		at.Offset = next
	}
	return string(layout)
}

func TestSpacersKeepARecordWithinReach(t *testing.T) {
	kafka := fakeKafka(t)
	must(t, kafka.Create(t.Context(), "", *topics.BackfillSpec("backfill", stream.Description{Replicas: 1})))
	open := func() topics.Writer {
		writer, err := kafka.Writer(t.Context(), "", "backfill")
		must(t, err)
		return writer
	}
	write := func(writer topics.Writer, bytes int, outcome error) {
		err := writer.Write(t.Context(), []*kgo.Record{{Value: make([]byte, bytes)}}, func(offsets.Range) error { return outcome })
		if !errors.Is(err, outcome) {
			t.Fatal(err)
		}
	}
	first := open()
	write(first, 10, nil)
	write(first, 10, nil)
	write(first, 2<<20, nil)
	write(first, 10, errNetwork)
	first.Close()
	second := open()
	write(second, 10, nil)
	second.Close()
	if have, want := layoutOf(t, kafka), "Sc.c.Sc...Sc.S"; have != want {
		t.Errorf("want %s, have %s", want, have)
	}
	must(t, confirmUnwritten(t.Context(), kafka, pinot.Stream{Topic: "backfill"}, offsets.Range{From: 7, To: 11}))
	if confirmUnwritten(t.Context(), kafka, pinot.Stream{Topic: "backfill"}, offsets.Range{From: 7, To: 13}) == nil {
		t.Error("a spacer hid the copy behind it")
	}
}

func TestASpacerIsNoOtherRemediatorsCopy(t *testing.T) {
	if writtenByAnother(nil, newStretch(journal.Position{}, 1, []*kgo.Record{copymark.Spacer("backfill")})) {
		t.Error("the copy would give way to a spacer")
	}
}

func TestEachTransactionFitsAFetch(t *testing.T) {
	run(t, "of the stream's own size", func(w *world) {
		const fetchBytes = 4000
		w.Configure(1, "max.partition.fetch.bytes", strconv.Itoa(fetchBytes))
		w.skip(300).wait(2 * time.Minute).gaps("0:0-300 closed")
		w.copied(span(0, 300))
		bytes := 0
		for offset, e := range w.topic {
			const perRecord, perHeader = 32, 10
			bytes += perRecord + len(e.value)
			for _, header := range e.headers {
				bytes += perHeader + len(header.Key) + len(header.Value)
			}
			if !e.committed {
				bytes = 0
			}
			if bytes > fetchBytes {
				w.Fatalf("the transaction at offset %d has outgrown a fetch", offset)
			}
		}
	})
}

func TestTheLastSpacer(t *testing.T) {
	run(t, "is written once all is copied, and does not wait for Pinot", func(w *world) {
		w.Freeze(backfillPartition)
		w.skip(300).wait(time.Minute).copied(span(0, 300))
		if closes := w.closes.Load(); closes != 1 {
			w.Errorf("%d writers were closed", closes)
		}
	})
}
