package check

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

func TestNotes(t *testing.T) {
	safe := pinot.Stream{Type: "kafka", ResetsToEarliest: true, FlushTime: 6 * time.Hour}
	jumping := pinot.Stream{Type: "kafka", FromSmallest: true}
	for name, c := range map[string]struct {
		stream         pinot.Stream
		orderSensitive bool
		retention      time.Duration
		want           string
	}{
		"safe":                      {stream: safe, retention: 18 * time.Hour, want: "[]"},
		"retention is not known":    {stream: safe, want: "[]"},
		"retention is short":        {stream: safe, retention: 12 * time.Hour, want: "[flush_time_near_retention]"},
		"only Pinot's own key":      {stream: jumping, want: "[expired_offset_jumps_to_end]"},
		"a repeat would do harm":    {stream: jumping, orderSensitive: true, want: "[]"},
		"the stream is not Kafka's": {stream: pinot.Stream{Type: "kinesis"}, want: "[]"},
	} {
		var names []noteName
		for _, n := range notesOn(health.Observation{
			Config: pinot.TableConfig{Streams: []pinot.Stream{c.stream}, OrderSensitive: c.orderSensitive},
			Topics: []health.Topic{{Topic: stream.Topic{Retention: c.retention}}},
		}) {
			names = append(names, n.Note)
		}
		if fmt.Sprint(names) != c.want {
			t.Errorf("%s: want %s, have %v", name, c.want, names)
		}
	}
}

func TestANoteIsWrittenOnceAndChangesNoExitCode(t *testing.T) {
	var r report
	for _, name := range []string{"a", "b"} {
		notes := notesOn(health.Observation{Config: pinot.TableConfig{Streams: []pinot.Stream{{Type: "kafka", Topic: name}}}})
		r.Tables = append(r.Tables, tableReport{Table: name, Status: health.Healthy, Notes: notes})
	}
	var text strings.Builder
	err := r.writeText(&text)
	if out := text.String(); err != nil || r.exitCode() != 0 || strings.Count(out, "Note on") != 1 || !strings.Contains(out, "Note on a, b: ") {
		t.Errorf("exit code %d, %v\n%s", r.exitCode(), err, out)
	}
}
