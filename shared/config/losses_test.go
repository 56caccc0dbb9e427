package config

import (
	"slices"
	"strings"
	"testing"
)

func TestAcceptedLosses(t *testing.T) {
	c := load(t, t.TempDir(), `
accepted_losses:
- {table: orders, partition: 0, offsets: 1000 to 1999}
- {table: orders_REALTIME, partition: "0", offsets: 5000000000-5000000009}
- {table: orders, partition: 0, offsets: 010}
- {table: orders, partition: 1, offsets: 1 - 2}
- {table: orders_eu, partition: 0, offsets: 3 to 4}
`)
	want := []Offsets{{1000, 1999}, {5_000_000_000, 5_000_000_009}, {10, 10}}
	if have := c.AcceptedLosses.For("orders", 0); !slices.Equal(have, want) {
		t.Errorf("want %v, have %v", want, have)
	}
}

func TestMistakesInAcceptedLosses(t *testing.T) {
	for loss, want := range map[string]string{
		"{table: a, offsets: 1 to 2}":                               ":2: accepted_losses: needs table, partition and offsets",
		"{table: a, partition: 0}":                                  ":2: accepted_losses: needs table, partition and offsets",
		"{table: a, partition: 0, offsets: 9 to 2}":                 `:2: accepted_losses.offsets: "9 to 2" ends before it starts`,
		"{table: a, partition: 0, offsets: '1,000 to 1,999'}":       "in plain digits",
		"{table: a, partition: 0, offsets: [1, 2]}":                 "takes a single value",
		"{table: a, partition: 0, offsets: 0-99999999999999999999}": "too large",
	} {
		_, err := Load(write(t, t.TempDir(), "guard.yml", "accepted_losses:\n- "+loss))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want %q, have %v", loss, want, err)
		}
	}
}
