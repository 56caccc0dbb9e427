package app

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/pinot-guard/pinot-guard/remediator/internal/headline"
)

func (s *site) send(alert string) {
	s.Helper()
	if status, text := s.call(http.MethodPost, "/webhook", `{"alerts": [`+alert+`]}`); status != http.StatusOK {
		s.Fatal(status, text)
	}
}

// heartbeat sends one that has found nothing in the site's one table.
func (s *site) heartbeat(ignoredOverrides string) {
	s.Helper()
	s.send(`{"labels": {"alertname": "PinotGuardHeartbeat", "found": "note/watched=1"}, "annotations": {"evaluated": "1", "ignored_overrides": "` + ignoredOverrides + `"}}`)
}

func TestStatusAndPageShareOneHeadline(t *testing.T) {
	s := newSite(t).serve()
	says := func(code int, state headline.State, title string, details ...string) {
		t.Helper()
		s.awaitPage("/", append(details, title)...)
		s.command("", "status", code, append(details, title+"\n")...)
		s.command("", "status --output=json", code, fmt.Sprintf(`"headline":{"state":%q,"title":%q`, state, title))
	}
	says(3, headline.CannotTell, "Cannot tell: no heartbeat has come yet")
	s.send(`{"labels": {"alertname": "PinotGuardHeartbeat"}}`)
	says(3, headline.CannotTell, "Cannot tell: the alert rules are from an earlier release", "alerts/rules.yml")
	s.heartbeat("")
	says(0, headline.AllClear, "All clear", "The exporter has checked 1 table")

	const alert = `{"labels": {"alertname": "PinotNoConsumingSegments", "table": "orders"}, "status": %q}`
	s.send(fmt.Sprintf(alert, "firing"))
	says(2, headline.AtFault, "At fault: 1 alert is firing", "PinotNoConsumingSegments orders")
	s.send(fmt.Sprintf(alert, "resolved"))
	says(0, headline.AllClear, "All clear")
}
