package app

import "testing"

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
