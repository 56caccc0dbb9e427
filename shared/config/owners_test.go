package config

import (
	"strings"
	"testing"
)

func TestOwners(t *testing.T) {
	c, err := parse([]byte(`
owners:
  - {match: orders.*, team: checkout}
  - {tenant: gold, tier: 1}
  - {team_from_tenant: true}
`))
	if err != nil {
		t.Fatal(err)
	}
	for table, want := range map[[2]string]Owner{
		{"orders_eu", "gold"}:   {Team: "checkout", Tier: "1"},
		{"orders_eu", "golden"}: {Team: "checkout"},
		{"clicks", "gold"}:      {Team: "gold", Tier: "1"},
	} {
		if have := c.Owners.For(table[0], table[1]); have != want {
			t.Errorf("%v: want %+v, have %+v", table, want, have)
		}
	}
	for text, want := range map[string]string{
		"owners: [{match: a}]":                        "needs team",
		"owners: [{team: a, team_from_tenant: true}]": "not both",
		"owners: [{teem: a}]":                         "team",
	} {
		if _, err := parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
