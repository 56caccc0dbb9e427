package commandtest

import (
	"slices"
	"testing"
)

func TestACommandEndsWhereItsSentenceGoesOn(t *testing.T) {
	for text, want := range map[string][]string{
		"Run pinot-remediator heal with --accept-loss, which asks.":                {"pinot-remediator heal"},
		"Run pinot-remediator heal orders --accept-loss. 2 partitions are behind.": {"pinot-remediator heal orders --accept-loss"},
		"pinot-remediator freshness dismiss orders 1, or pinot-remediator status":  {"pinot-remediator freshness dismiss orders 1", "pinot-remediator status"},
		"`curl -X POST 'http://c/a?b=1,2' -d '{}'` does it":                        {"curl -X POST 'http://c/a?b=1,2' -d '{}'"},
		"pinot-remediator ack %s":              {"pinot-remediator ack %s"},
		"another pinot-remediator is using it": nil,
	} {
		if have := In(text, "orders"); !slices.Equal(have, want) {
			t.Errorf("%s: have %q", text, have)
		}
	}
}

func TestLacking(t *testing.T) {
	const text = "Run pinot-remediator status, pinot-remediator ack clicks, pinot-remediator ack '' and pinot-remediator freshness gaps."
	want := []string{"pinot-remediator ack ''", "pinot-remediator freshness gaps"}
	if have := Lacking(text, "orders", "clicks"); !slices.Equal(have, want) {
		t.Errorf("have %q", have)
	}
}
