package ledger

import (
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// Retention would take the copies of old events too, and nothing proves where a partition's oldest segments began.
func TestOnlyWhatNoSettingDeletedIsAHole(t *testing.T) {
	now := time.Unix(1_000_000, 0)
	rules := account.Rules{FromSmallest: true, Retention: time.Hour, Now: now}
	cuts := cutsIn(0, []pinot.Segment{{Name: "left", Sequence: 3}, {Name: "right", Sequence: 5}})
	if len(cuts) != 1 {
		t.Fatalf("%+v", cuts)
	}
	for age, want := range map[time.Duration]offsets.Range{time.Minute: {From: 400, To: 500}, 2 * time.Hour: {}} {
		hole, found := cuts[0].hole(rules, metadataByName{
			"left":  {Status: pinot.Done, Start: "300", End: "400", Rows: 100, Created: now},
			"right": {Status: pinot.Done, Start: "500", End: "600", Rows: 100, Created: now, OldestEvent: now.Add(-age)},
		})
		if hole.Range != want || found != (want.Size() > 0) {
			t.Errorf("beside events that are %s old: want %v, have %v", age, want, hole.Range)
		}
	}
}
