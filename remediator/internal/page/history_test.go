package page

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

func TestSearchAndFilters(t *testing.T) {
	w := newWorld()
	w.add("orders", failedThenRefused, healed)
	w.add("orders_eu", func(i *journal.Incident) {
		i.SetPartition(journal.Partition{Cause: health.ReplicaError, Evidence: "Cannot create output dir"})
	})
	w.add("clicks", recovered, func(i *journal.Incident) {
		i.Closed = time.Now()
		i.Add(opened, journal.CallEvent, "POST /reset?targetInstance=Server_7")
	})
	w.addGap("clicks", journal.GapLost, partlyLost)
	for query, want := range map[string]string{
		"":                             "#3 #2 #1",
		"q=&state=&outcome=&since=":    "#3 #2 #1",
		"q=RDERS":                      "#2 #1",
		"q=ORDERS":                     "#1",
		"q=orders_REALTIME":            "#1",
		"q=orders_eu_REALTIME":         "#2",
		"table=orders*":                "#2 #1",
		"q=+output++cannot+":           "#2",
		"q=server_7":                   "#3",
		"q=cooldown":                   "#1",
		"q=2025-03-09+clicks":          "#3",
		"q=%232":                       "#2",
		"q=.*":                         "",
		"table=orders_REALTIME":        "#1",
		"state=open":                   "#2",
		"state=needs_person":           "#2",
		"state=closed":                 "#3 #1",
		"state=lost":                   "#3",
		"outcome=failed":               "#1",
		"outcome=healed":               "#1",
		"cause=replica_error":          "#2",
		"since=90m":                    "#3 #2",
		"q=orders&state=closed&page=9": "#1",
	} {
		found := regexp.MustCompile(`#\d+`).FindAllString(w.read("/history?"+query), -1)
		if have := strings.Join(found, " "); have != want {
			t.Errorf("%s: want %q, have %q", query, want, have)
		}
	}
}

func TestABadFilterIsExplained(t *testing.T) {
	w := newWorld()
	w.add("orders")
	for query, want := range map[string]string{
		"state=shut":                    "state takes one of open,",
		"outcome=fixed":                 "outcome takes one of healed,",
		"cause=gremlins":                "consumer_dead",
		"since=7":                       "has no unit",
		"q=" + strings.Repeat("a+", 11): "at most 10 words",
	} {
		w.expect(t, "/history?"+query, want, "!orders")
		if status := get(w.site(), "/history?"+query).Code; status != http.StatusBadRequest {
			t.Errorf("%s: %d", query, status)
		}
	}
}

func TestPagingKeepsTheFilter(t *testing.T) {
	w := newWorld()
	for range 120 {
		w.add("orders", healed)
		w.add("clicks", healed)
	}
	w.expect(t, "/history?q=clicks&page=-4", "1 to 50 of 120 Next", "!Previous")
	w.expect(t, "/history?q=clicks&page=99", "Previous 101 to 120 of 120", "clicks #2 ", "!Next")
	if page := get(w.site(), "/history?q=clicks").Body.String(); !strings.Contains(page, `href="?page=2&amp;q=clicks"`) {
		t.Error("the link to the next page lacks the search")
	}
}

func TestNumber(t *testing.T) {
	for n, want := range map[int]string{0: "0", 999: "999", 1000: "1,000", 1234567: "1,234,567", -100: "-100", -1000: "-1,000"} {
		if have := number(n); have != want {
			t.Errorf("want %s, have %s", want, have)
		}
	}
}
