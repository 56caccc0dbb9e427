package api

import (
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/config"
)

func TestAnAnswerMayTakeLongerThanTheServerAllows(t *testing.T) {
	const allowed = 200 * time.Millisecond
	for _, protocol := range []string{"HTTP/1.1", "HTTP/2.0"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewUnstartedServer(onTable(func(r *http.Request, _ tableRequest) (string, error) {
				select {
				case <-time.After(3 * allowed): // net/http's deadlines follow the real clock
					return r.Proto, nil
				case <-r.Context().Done():
					return "", r.Context().Err()
				}
			}))
			// The server's own timeouts would also cut a slow handshake short, so they are set as it would set them, but per request.
			handler := server.Config.Handler
			server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if err := http.NewResponseController(w).SetWriteDeadline(time.Now().Add(allowed)); err != nil {
					t.Error(err)
				}
				handler.ServeHTTP(w, r)
			})
			server.EnableHTTP2 = protocol == "HTTP/2.0"
			server.StartTLS()
			defer server.Close()
			response, err := server.Client().Post(server.URL, "application/json", strings.NewReader(`{"table": "orders"}`))
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			if body, err := io.ReadAll(response.Body); err != nil || !strings.Contains(string(body), protocol) {
				t.Errorf("have %s, %v", body, err)
			}
		})
	}
}

func TestAFloodOfEmptyActionsIsRefusedInLittleMemory(t *testing.T) {
	body := `{"table": "orders", "confirmed": [` + strings.Repeat("{},", 300_000) + `{}]}`
	request := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := decode(request, new(tableRequest))
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; statusOf(err) != http.StatusBadRequest || used > uint64(8*len(body)) {
		t.Errorf("%v, after %d bytes", err, used)
	}
}

func TestAKeyThatWasSavedWithBearer(t *testing.T) {
	t.Setenv("PINOT_GUARD_WEBHOOK_KEY", "Bearer the-key")
	guarded := Guard(func() config.Webhook { return config.Webhook{} }, http.NotFoundHandler())
	for header, want := range map[string]int{"Bearer the-key": 404, "Bearer Bearer the-key": 404, "Bearer Bearer": 401, "Bearer Bearer other": 401} {
		request := httptest.NewRequest(http.MethodPost, "/", nil)
		request.Header.Set("Authorization", header)
		reply := httptest.NewRecorder()
		guarded.ServeHTTP(reply, request)
		if reply.Code != want {
			t.Errorf("%s: have %d, want %d", header, reply.Code, want)
		}
	}
}
