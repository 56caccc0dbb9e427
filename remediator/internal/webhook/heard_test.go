package webhook

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
)

func send(h *Handler, alerts ...string) {
	post(h, strings.NewReader(`{"alerts":[`+strings.Join(alerts, ",")+`]}`))
}

func lag(table, state string) string {
	return fmt.Sprintf(`{"status":%q,"labels":{"alertname":"PinotCriticalLag","table":%q}}`, state, table)
}

func wantFiring(t *testing.T, h *Handler, want string) {
	t.Helper()
	var names []string
	for _, alert := range h.Heard().Alerts {
		names = append(names, alert.Words())
	}
	if have := strings.Join(names, "; "); have != want {
		t.Errorf("want %q, have %q", want, have)
	}
}

func TestAnAlertFiresUntilItEndsOrIsNoLongerRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recordingHandler()
		h.cluster = "prod"
		send(h, lag("orders_REALTIME", "firing"), lag("users", "firing"), `{"labels":{"alertname":"DiskFull","cluster":"test"}}`)
		wantFiring(t, h, "PinotCriticalLag orders; PinotCriticalLag users")
		send(h, lag("orders", "resolved"))
		wantFiring(t, h, "PinotCriticalLag users")

		time.Sleep(135 * time.Second)
		send(h, lag("users", "firing"), lag("users", "resolved")) // its team has changed
		time.Sleep(firesFor)
		wantFiring(t, h, "PinotCriticalLag users")
		time.Sleep(time.Second)
		wantFiring(t, h, "")
	})
}

func TestFiringAlertsAreBoundedAndTheirTextIsTamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recordingHandler()
		send(h, `{"labels":{"alertname":"A\u001b[2J\n"},"annotations":{"summary":"`+strings.Repeat("x", 5000)+`"}}`)
		if alert := h.Heard().Alerts[0]; alert.Name != `A\u001b[2J ` || len(alert.Summary) != mostText {
			t.Errorf("%+v", alert)
		}
		var flood []string
		for i := range 2 * mostFiring {
			flood = append(flood, lag(fmt.Sprint("t", i), "firing"))
		}
		send(h, flood...)
		if heard := h.Heard(); len(heard.Alerts) != mostFiring || !heard.MoreAlerts {
			t.Error(len(heard.Alerts), heard.MoreAlerts)
		}
		time.Sleep(firesFor + time.Second)
		if heard := h.Heard(); len(heard.Alerts) > 0 || heard.MoreAlerts {
			t.Error(len(heard.Alerts), heard.MoreAlerts)
		}
	})
}

func heartbeat(cluster, found, evaluated string) string {
	const form = `{"labels":{"alertname":"PinotGuardHeartbeat","cluster":%q,"found":%q},"annotations":{"evaluated":%q,"examples":"server_down Server_a\nserver_hung Server_b\n"}}`
	return fmt.Sprintf(form, cluster, found, evaluated)
}

func TestWhatAHeartbeatBrings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recordingHandler()
		hear := func(alerts ...string) status.Heartbeat {
			time.Sleep(15 * time.Second)
			send(h, alerts...)
			return h.Heard().Heartbeat
		}
		first := hear(heartbeat("prod", "fault/server_down=1 note/watched=3", "100"))
		if have := fmt.Sprint(first.Findings); have != "[{server_down fault 1 [Server_a]} {watched note 3 []}]" {
			t.Error(have)
		}
		if repeated := hear(heartbeat("prod", "note/watched=3", "100")); repeated.Renewed != first.Last || repeated.Previous != first.Last {
			t.Errorf("one that Alertmanager only repeats: %+v", repeated)
		}
		pair := hear(heartbeat("prod", "fault/server_down=1 note/watched=3", "160"), heartbeat("prod", "note/watched=3", "100"))
		if pair.Renewed != pair.Last || pair.Finding("server_down").Count != 1 {
			t.Errorf("of two servers, one has found a fault: %+v", pair)
		}
		if broken := hear(heartbeat("prod", "note/watched=3 <error expanding template>", "220")); broken.Findings != nil {
			t.Errorf("a label that cannot be read: %+v", broken)
		}
		if old := hear(heartbeat("test", "", "")); !old.Renewed.IsZero() || fmt.Sprint(old.Clusters) != "[prod test]" {
			t.Errorf("the old rules of another cluster: %+v", old)
		}
		wantFiring(t, h, "")
	})
}
