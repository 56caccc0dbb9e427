package pinot

import "testing"

func TestWhichConfigExplainsDroppedRows(t *testing.T) {
	for name, c := range map[string]struct {
		config                   TableConfig
		whileConsuming, byCommit bool
	}{
		"a plain table":             {TableConfig{}, false, false},
		"a filter":                  {TableConfig{Filters: true}, true, true},
		"a rollup":                  {TableConfig{Rollup: true}, true, true},
		"dedup":                     {TableConfig{Dedup: true}, true, true},
		"a full upsert":             {TableConfig{Upsert: true}, false, false},
		"a partial upsert":          {TableConfig{Upsert: true, OrderSensitive: true}, false, false},
		"an upsert that drops late": {TableConfig{Upsert: true, OrderSensitive: true, DropsOutOfOrder: true}, true, true},
		"compaction at the commit":  {TableConfig{Upsert: true, CompactsAtCommit: true}, false, true},
	} {
		if c.config.DropsWhileConsuming() != c.whileConsuming || c.config.DropsByCommit() != c.byCommit {
			t.Errorf("%s: have %t and %t", name, c.config.DropsWhileConsuming(), c.config.DropsByCommit())
		}
	}
}
