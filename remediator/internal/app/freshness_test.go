package app

import (
	"net/http"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
)

func TestFreshnessCommands(t *testing.T) {
	s := newSite(t).serve(gatesOpen...)
	s.command("", "freshness gaps orders", 0, "No gaps.")
	s.orders.Freeze(1)
	s.orders.Produce(1, 500)
	s.orders.Jump(1)
	s.command("", "freshness gaps orders_REALTIME", 0, "0-499", "reported", "Not being backfilled.")
	s.command("", "freshness gaps --output=json", 0, `"partition":1`, `"from":0,"to":500`, `"state":"reported"`)
	if _, page := s.call(http.MethodGet, "/", ""); clitest.Missing(page, "Skipped records", "partition 1, offsets 0 to 499") != nil {
		t.Error(page)
	}
	s.command("", "freshness gaps ordres", 1, "did you mean orders?")
	s.command("y\n", "freshness backfill orders 1", 1, "will be there twice", "freshness_off")
	s.command("n\n", "freshness backfill orders 1 --from=200", 2, "below offset 200 are taken to be in Pinot", "Nothing was changed.")
	s.command("n\n", "freshness dismiss orders 1", 2, "Nothing was changed.")
	s.command("y\n", "freshness dismiss orders 7", 1, "orders has no gap 7")
	s.command("y\n", "freshness dismiss orders 1", 0, "is now dismissed")
	s.command("y\n", "freshness skip orders", 2, "Refused (freshness_off)")
	s.command("y\n", "freshness setup orders", 2, "Refused (no_kafka_access)")
	s.changes(0)
}
