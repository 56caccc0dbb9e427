package journal

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func ledgerOf(t *testing.T, gaps string) (l Ledger) {
	must(t, json.Unmarshal([]byte(`{"gaps": [`+gaps+`]}`), &l))
	return l
}

func TestMigrateLedger(t *testing.T) {
	const (
		copied  = `"state": "open", "to": 900, "next": 100, "backfill_topic": "b", "copy": {"from": 10, "to": 110}`
		checked = `"checked": {"topic": "b", "offset": 110}`
		closed  = `"state": "closed", "progressed": "2026-01-01T00:00:00Z", "backfill_topic": "b", "copy": {"to": 110}`
		later   = `"state": "open", "found": "2026-01-02T00:00:00Z", "backfill_topic": "b"`
	)
	for name, c := range map[string]struct{ old, want string }{
		"a copy of the first release": {`{` + copied + `}`, `{` + copied + `,` + checked + `, "unmarked": [{"from": 10, "to": 110}]}`},
		"with a transaction under way": {
			`{` + copied + `, "pending": {"next": 150, "records": 50, "copy": {"from": 111, "to": 161}}}`,
			`{` + copied + `,` + checked + `, "pending": {"from": 100, "next": 150, "records": 50, "copy": {"from": 111, "to": 161}},
				"unmarked": [{"from": 10, "to": 110}, {"from": 111, "to": 161}]}`,
		},
		"found after another had closed": {
			`{` + closed + `}, {` + later + `}`,
			`{` + closed + `,` + checked + `, "unmarked": [{"to": 110}]}, {` + later + `,` + checked + `, "unmarked": [{}]}`,
		},
		"a hole that waits for a person": {`{"kind": "hole", "provisional": true, "unproved": true}`, `{"kind": "hole", "provisional": true}`},
		"a gap that is unproved":         {`{"unproved": true}`, `{"unproved": true}`},
		"a gap with no copy":             {`{"state": "open", "to": 900}`, `{"state": "open", "to": 900}`},
		"a copy of today":                {`{` + copied + `,` + checked + `}`, `{` + copied + `,` + checked + `}`},
	} {
		old := ledgerOf(t, c.old)
		want := ledgerOf(t, c.want)
		once := MigrateLedger(old)
		if diff := cmp.Diff(want, once) + cmp.Diff(want, MigrateLedger(once)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if diff := cmp.Diff(ledgerOf(t, c.old), old); diff != "" {
			t.Errorf("%s: its argument was changed: %s", name, diff)
		}
	}
}
