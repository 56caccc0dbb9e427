package stream

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

func TestIsNotJSON(t *testing.T) {
	for value, want := range map[string]bool{
		`{}`:                     false,
		` {"a": 1} and more`:     false,
		"\uFEFF{}":               false,
		"{\x00}\x00":             false,
		"\x00\x00\x00{":          false,
		"":                       true,
		"<order/>":               true,
		`{"a": 1`:                true,
		`[{"a": 1}]`:             true,
		"null":                   true,
		"\x00\x00\x00\x00\x07{}": true,
	} {
		if have := IsNotJSON(&kgo.Record{Value: []byte(value)}); have != want {
			t.Errorf("%q: want %v", value, want)
		}
	}
}

func TestEventTime(t *testing.T) {
	for value, want := range map[string]time.Time{
		`{"at": 1700000000}`:    time.Unix(1_700_000_000, 0),
		`{"at": "1700000000"}`:  time.Unix(1_700_000_000, 0),
		`{"at": 1700000000000}`: {},
		`{"at": 5}`:             {},
		`{"at": null}`:          {},
		`{}`:                    {},
		`<order/>`:              {},
	} {
		if have := EventTime(&kgo.Record{Value: []byte(value)}, pinot.TimeColumn{Name: "at", Unit: time.Second}); !have.Equal(want) {
			t.Errorf("%s: want %v, have %v", value, want, have)
		}
	}
}
