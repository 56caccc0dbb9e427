package check

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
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
		partitions     map[int]offsets.Range
		want           string
	}{
		"safe":                      {stream: safe, retention: 18 * time.Hour, want: "[]"},
		"retention is not known":    {stream: safe, want: "[]"},
		"the config is hidden":      {stream: safe, partitions: map[int]offsets.Range{0: {}}, want: "[topic_config_unreadable]"},
		"retention is short":        {stream: safe, retention: 12 * time.Hour, want: "[flush_time_near_retention]"},
		"only Pinot's own key":      {stream: jumping, want: "[expired_offset_jumps_to_end]"},
		"a repeat would do harm":    {stream: jumping, orderSensitive: true, want: "[]"},
		"the stream is not Kafka's": {stream: pinot.Stream{Type: "kinesis"}, want: "[]"},
	} {
		var names []noteName
		for _, n := range notesOn(health.Observation{
			Config: pinot.TableConfig{Streams: []pinot.Stream{c.stream}, OrderSensitive: c.orderSensitive},
			Topics: []health.Topic{{Topic: stream.Topic{Retention: c.retention, Partitions: c.partitions}}},
		}) {
			names = append(names, n.Note)
		}
		if fmt.Sprint(names) != c.want {
			t.Errorf("%s: want %s, have %v", name, c.want, names)
		}
	}
}

func TestANoteIsWrittenOnceAndChangesNoExitCode(t *testing.T) {
	r := report{tablesAreNamed: true}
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

func TestTheNoteOnJumpsIsWrittenOnlyWhereItHelps(t *testing.T) {
	notes := notesOn(health.Observation{Config: pinot.TableConfig{Streams: []pinot.Stream{{Type: "kafka"}}}})
	well := tableReport{Table: "well", Status: health.Healthy, Notes: notes}
	stalled := tableReport{Table: "stalled", Status: health.StalledCommit, Notes: notes}
	jumped := tableReport{Table: "jumped", Status: health.Healthy, Notes: notes, Records: []recordFinding{{Cause: account.Jump}}}
	for name, c := range map[string]struct {
		report report
		want   string
	}{
		"a routine check of all tables": {report{Tables: []tableReport{well}}, ""},
		"an incident":                   {report{Tables: []tableReport{stalled, well}, tablesAreNamed: true}, ""},
		"a table that is asked about":   {report{Tables: []tableReport{well}, tablesAreNamed: true}, "Note on well:"},
		"a consumer has jumped":         {report{Tables: []tableReport{jumped, well}}, "Note on jumped:"},
	} {
		var text, json strings.Builder
		if err := errors.Join(c.report.writeText(&text), c.report.writeJSON(&json)); err != nil {
			t.Fatal(err)
		}
		if have := regexp.MustCompile(`Note on .*?:`).FindString(text.String()); have != c.want {
			t.Errorf("%s: want %q, have %q", name, c.want, have)
		}
		if strings.Count(json.String(), string(jumpsToEnd)) != len(c.report.Tables) {
			t.Errorf("%s: the JSON lacks a note: %s", name, json.String())
		}
	}
}
