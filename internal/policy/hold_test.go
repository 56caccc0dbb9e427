package policy_test

import (
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/policy"
)

func TestTheDotInATableNameIsADot(t *testing.T) {
	tables, err := policy.ParseTables("sales.orders_REALTIME")
	if err != nil {
		t.Fatal(err)
	}
	if !tables.Match("sales.orders") || tables.Match("sales_orders") {
		t.Errorf("%s should match sales.orders alone", tables)
	}
}
