package pinot

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
)

func TestRestartedSince(t *testing.T) {
	const (
		sessionBegan  = 1000
		consumedHere  = `{"CURRENT_STATE": "OFFLINE", "PREVIOUS_STATE": "CONSUMING"}`
		neverConsumed = `{"CURRENT_STATE": "OFFLINE"}`
	)
	for _, c := range []struct {
		name          string
		configWritten int
		replica       string
		want          bool
	}{
		{"restarted", sessionBegan + 5, neverConsumed, true},
		{"still in the session in which it consumed", sessionBegan + 5, consumedHere, false},
		{"a new session with no restart", sessionBegan - 5, neverConsumed, false},
	} {
		replies := map[string]string{
			"/c/LIVEINSTANCES/s":       fmt.Sprintf(`{"ctime": %d, "ephemeralOwner": -2}`, sessionBegan),
			"/c/CONFIGS/PARTICIPANT/s": fmt.Sprintf(`{"mtime": %d}`, c.configWritten),
			"/c/INSTANCES/s/CURRENTSTATES/fffffffffffffffe/t_REALTIME": `{"mapFields": {"other": ` + consumedHere + `, "segment": ` + c.replica + `}}`,
			"": `{"clusterName": "c"}`,
		}
		client := connect(t, Options{}, serve(t, func(w http.ResponseWriter, r *http.Request) {
			reply(http.StatusOK, replies[r.URL.Query().Get("path")])(w, r)
		}))
		if got, err := client.RestartedSince(t.Context(), "t", "segment", "s"); got != c.want || err != nil {
			t.Errorf("%s: %t, %v", c.name, got, err)
		}
	}
	closed := connect(t, Options{}, serve(t, reply(http.StatusForbidden, "")))
	if got, err := closed.RestartedSince(t.Context(), "t", "segment", "s"); got || !errors.Is(err, ErrDenied) {
		t.Errorf("with /zk closed: %t, %v", got, err)
	}
}
