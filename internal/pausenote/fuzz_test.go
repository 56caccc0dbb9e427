package pausenote

import (
	"encoding/json"
	"strings"
	"testing"
)

// A comment that is taken for ours has its pause lifted, so nothing that a person has added to may pass.
func FuzzNote(f *testing.F) {
	const ours = "pinot-guard installation=a token=b deadline=2026-03-01T09:12:00Z"
	for _, text := range []string{ours, ours + " keep paused", strings.Replace(ours, "Z", "+24:00", 1), "Table is paused."} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		note, ok := parse(text)
		if _, err := json.Marshal(note); ok && (len(strings.Fields(text)) != 4 || !strings.HasPrefix(text, "pinot-guard ") || err != nil) || !ok && text == ours {
			t.Errorf("%+v, %v, %v", note, ok, err)
		}
	})
}
