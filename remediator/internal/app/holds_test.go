package app

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func TestANameThatComesToNothingLeavesTheHoldOfAllTables(t *testing.T) {
	s := newSite(t).serve(gatesOpen...)
	s.orders.TakeOffline(0)
	s.command("", "hold", 0)
	for _, name := range []string{"_REALTIME", "default._REALTIME", " "} {
		s.exactly("", []string{"hold", name, s.config, "--remediator.url=" + s.URL}, 1, "is empty")
	}
	s.command("", "heal orders --yes", 2, "Refused (on_hold)")
	s.changes(0)
}

func TestAHoldTakesTablesAsTheyAreTyped(t *testing.T) {
	s := newSite(t)
	s.cluster.AddTable(pinottest.TableSpec{Name: "orders_eu"})
	s.serve()
	s.command("", "hold orders,ordrs_eu", 1, `nothing is held, as a real-time table that matches "ordrs_eu" was not found; did you mean orders_eu`)
	s.command("", "status", 3, "Holds    none")
	s.command("", "hold orders_eu,Orders", 0, "It covers orders, orders_eu.")
	s.command("", "release orders|orders_eu", 0, "The hold is released")
	for _, pattern := range []string{"orders*", "orders.*", `orders\w*`, "orders[a-z_]*", "orders(_eu)*", "orders|orders_eu", "orders(_eu){0,1}"} {
		s.command("", "hold "+pattern, 0, "It covers orders, orders_eu.")
	}
}

func TestCommandsSayThatATableIsLeftOut(t *testing.T) {
	const leftOut = "table filters leave this table out"
	s := newSite(t).serve(append([]string{"--pinot.table-exclude=orders"}, gatesOpen...)...)
	s.command("", "hold orders", 0, "It covers only orders, which the table filters leave out.", "!could not be asked")
	s.command("", "release orders", 0, leftOut, "!is repaired at")
	s.command("", "hold orders --for=1s", 0)
	s.awaitSlack("The hold has expired", leftOut)
	s.alert("orders")
	s.awaitHistory("table_excluded")
	s.command("", "ack orders", 0, leftOut, "!is repaired at")
}

func TestAHoldIsNamedBeforePinotHasListedItsTables(t *testing.T) {
	s := newSite(t)
	controller := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	t.Cleanup(controller.Close)
	s.flags[1] = "--pinot.controller-url=" + controller.URL
	s.serve(gatesOpen...)
	s.command("", "hold orders.*", 0, "Pinot could not be asked")
	s.command("", "release", 0, "nothing was released", "Repairs stay on hold for orders.*")
	s.command("", "status", 2, "Holds    orders.*", "!covers 0 tables")
}

func TestAHoldSaysWhichOneItReplaces(t *testing.T) {
	s := newSite(t).serve()
	s.command("", "hold orders --reason=migration", 0, "!replaces")
	s.command("", "hold orders --owner=payments", 0, "!replaces")
	s.command("", "hold orders --for=5m", 0, "That replaces the hold for orders", `("migration"), with no expiry`, "!by payments")
	s.awaitSlack("That replaces the hold for orders")
}
