package app

import (
	"net/http"
	"net/http/httptest"
	"path"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
)

func TestFreshnessCommands(t *testing.T) {
	s := newSite(t).serve(gatesOpen...)
	s.command("", "freshness gaps orders", 0, "No gaps.")
	s.orders.Freeze(1)
	s.orders.Produce(1, 500)
	s.orders.Jump(1)
	s.command("", "freshness gaps orders_REALTIME", 0, "0-499", "reported", "Not being backfilled.",
		"Gap 1:\n  To copy them, first start the remediator with --kafka.enabled.\n  Then set the table up: pinot-remediator freshness setup orders\n")
	s.command("", "freshness gaps --output=json", 0, `"partition":1`, `"from":0,"to":500`, `"state":"reported"`)
	if _, page := s.call(http.MethodGet, "/", ""); clitest.Missing(page, "Pinot lacks 500 of 500 records", "partition 1, offsets 0 to 499",
		"Then set the table up: <code>pinot-remediator freshness setup orders</code>") != nil {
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

func TestAnAlertOnMissingRecordsHasTheTableSearched(t *testing.T) {
	s := newSite(t)
	for range 3 {
		s.orders.Produce(0, 100)
		s.orders.Advance(time.Second)
		s.orders.Jump(0)
	}
	s.orders.DeleteSegment(0, 1)
	s.serve(gatesOpen...)
	const alert = `{"alerts": [{"labels": {"alertname": "PinotRecordsMissing", "table": "orders"}}]}`
	if status, text := s.call(http.MethodPost, "/webhook", alert); status != http.StatusOK {
		t.Fatal(status, text)
	}
	s.AwaitMetrics(t, `pinot_remediator_gap_missing_offsets{state="reported",table="orders"} 100`)
	if notice := <-s.slack; clitest.Missing(notice, "orders lacks the records of deleted segments", "offsets 100 to 199") != nil {
		t.Error(notice)
	}
	if _, page := s.call(http.MethodGet, "/", ""); clitest.Missing(page, "At fault: 1 gap needs a person", "!Open incidents", "Missing records", "were deleted") != nil {
		t.Error(page)
	}
	s.command("", "freshness gaps orders --output=json", 0, `"kind":"hole"`, `"from":100,"to":200`)
	s.command("y\n", "freshness dismiss orders 1", 0, "is now dismissed")
	s.AwaitMetrics(t, `pinot_remediator_gap_range_offsets{first="100",last="199",partition="0",state="accepted",table="orders"} 100`)
	s.changes(0)
}

func TestAListSaysWhenItsSearchFailed(t *testing.T) {
	s := newSite(t)
	controller := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path.Dir(r.URL.Path) == "/tables" { // the table's config
			http.Error(w, "no access", http.StatusForbidden)
			return
		}
		s.cluster.ServeHTTP(w, r)
	}))
	t.Cleanup(controller.Close)
	s.flags[1] = "--pinot.controller-url=" + controller.URL
	s.serve().command("", "freshness gaps orders", 0, "No gaps are known.")
	s.command("", "freshness gaps orders --output=json", 0, `"search_error":"the search for holes, jumps and dropped records is incomplete`)
}
