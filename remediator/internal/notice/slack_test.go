package notice

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-kit/log"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

func start(t *testing.T, handle http.HandlerFunc, logs io.Writer) *Slack {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return Start(func() (string, error) { return server.URL + "/services/SECRET", nil }, "prod", "http://guard.test", prometheus.NewRegistry(), log.NewLogfmtLogger(logs))
}

func TestTextStaysTextAndFits(t *testing.T) {
	messages, throttled := make(chan message, 1), false
	s := start(t, func(w http.ResponseWriter, r *http.Request) {
		if !throttled {
			throttled = true
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		var m message
		_ = json.NewDecoder(r.Body).Decode(&m)
		messages <- m
	}, io.Discard)
	defer s.Close()
	s.Incident(journal.Incident{ID: 7, Table: "<!channel>", Outcome: journal.Refused, Objection: policy.Objection{Refusal: policy.PausedByOthers, Detail: strings.Repeat("<é", 5000)}})
	m := <-messages
	body := m.Blocks[1].Text
	if m.Text != "[prod] &lt;!channel&gt; needs a person" || body.Type != "plain_text" || strings.Contains(body.Text, "<") || len([]rune(body.Text)) > 3000 ||
		!strings.Contains(body.Text, "paused_by_others") || m.Blocks[2].Text.Text != "<http://guard.test/incidents/7|Timeline>" {
		t.Errorf("%.200v", m)
	}
}

func TestASlackThatHangsHoldsNobodyUp(t *testing.T) {
	var logs strings.Builder
	s := start(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}, &logs)
	for range 3 * queueLength {
		s.Trouble("news")
	}
	s.Close()
	dropped, failed := testutil.ToFloat64(s.results.WithLabelValues("dropped")), testutil.ToFloat64(s.results.WithLabelValues("failed"))
	if dropped < queueLength || dropped+failed != 3*queueLength || !strings.Contains(logs.String(), "Cannot send") || strings.Contains(logs.String(), "SECRET") {
		t.Errorf("%v dropped, %v failed; log: %.500s", dropped, failed, logs.String())
	}
}

func TestAReplyThatQuotesTheWebhookIsNotLogged(t *testing.T) {
	var logs strings.Builder
	s := start(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "no route "+r.URL.Path, http.StatusNotFound)
	}, &logs)
	s.Trouble("news")
	s.Close()
	if !strings.Contains(logs.String(), "it answered 404 no route") || strings.Contains(logs.String(), "SECRET") {
		t.Error(logs.String())
	}
}

func TestARedirectedNoticeHasFailed(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("followed from %s", r.Referer()) }))
	defer elsewhere.Close()
	for _, status := range []int{http.StatusMovedPermanently, http.StatusFound, http.StatusTemporaryRedirect} {
		var logs strings.Builder
		s := start(t, http.RedirectHandler(elsewhere.URL+"/services/SECRET", status).ServeHTTP, &logs)
		s.Trouble("news")
		s.Close()
		sent, failed := testutil.ToFloat64(s.results.WithLabelValues("sent")), testutil.ToFloat64(s.results.WithLabelValues("failed"))
		if sent != 0 || failed != 1 || !strings.Contains(logs.String(), "a redirect is not followed") || strings.Contains(logs.String(), "SECRET") {
			t.Errorf("%d: %v sent, %v failed; log: %s", status, sent, failed, logs.String())
		}
	}
}
