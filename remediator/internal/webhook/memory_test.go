package webhook

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/go-kit/log"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
)

func post(h *Handler, body io.Reader) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	h.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/webhook", body))
	return answer
}

func recordingHandler() *Handler {
	return New(notifying(func([]engine.Alert) error { return nil }), nil, "", prometheus.NewRegistry(), log.NewNopLogger())
}

func TestAFloodIsRefusedInLittleMemory(t *testing.T) {
	const size = 512 << 10
	for _, alert := range []string{"{}", "null", "0", `{"labels":{"a":""}}`} {
		body := `{"alerts":[` + strings.Repeat(alert+",", size/len(alert+",")) + alert + "]}"
		h := recordingHandler()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		answer := post(h, strings.NewReader(body))
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; answer.Code != http.StatusBadRequest || used > 8*size {
			t.Errorf("%s: %d %s after %d times the body's size", alert, answer.Code, answer.Body, used/size)
		}
	}
}

func TestLabelsThatAreNotReadAreNotKept(t *testing.T) {
	var labels strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&labels, `"label%d":"",`, i)
	}
	m, err := readMessage([]byte(`{"alerts":[{"labels":{"table":"orders",` + labels.String() + `"Table":"other"}}]}`))
	if err != nil {
		t.Fatal(err)
	}
	if alert, err := m.next(); err != nil || len(alert.Labels) > 2 || alert.Labels["table"] != "orders" {
		t.Errorf("%d labels, the table %q, %v", len(alert.Labels), alert.Labels["table"], err)
	}
}

func TestLargeBodiesTakeTurnsAndSmallOnesDoNotWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recordingHandler()
		reading := make(chan *io.PipeWriter, 10)
		for range cap(reading) {
			body, sender := io.Pipe()
			go post(h, body)
			go func() {
				_, _ = io.WriteString(sender, smallest) // it returns once the handler has read it
				reading <- sender
			}()
		}
		synctest.Wait()
		if len(reading) != largeBodiesAtOnce {
			t.Errorf("%d bodies are read at once", len(reading))
		}
		if answer := post(h, strings.NewReader(smallest)); answer.Code != http.StatusOK {
			t.Error(answer.Code, answer.Body)
		}
		for range cap(reading) {
			_ = (<-reading).Close()
		}
	})
}
