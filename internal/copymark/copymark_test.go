package copymark

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
)

func markOf(values ...string) (Mark, bool) {
	var record kgo.Record
	for _, value := range values {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: "pinot-guard.origin", Value: []byte(value)})
	}
	return Of(&record)
}

func TestMark(t *testing.T) {
	want := Mark{Topic: "orders.v1", TopicID: "a-_b", Partition: 3, Range: offsets.Range{From: 7, To: 9}}
	for _, text := range []string{string(want.Header().Value), "orders.v1:a-_b:3:7:9:a later field"} {
		if have, marked := markOf("earlier::0:1:2", text); !marked || have != want {
			t.Errorf("%s: have %v", text, have)
		}
	}
	for _, text := range []string{"", "orders::3:7", "orders::x:7:9", "orders::3:9:7"} {
		if _, marked := markOf(text); marked {
			t.Errorf("%q was taken for a mark", text)
		}
	}
}
