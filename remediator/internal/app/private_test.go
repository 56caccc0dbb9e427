package app

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/internal/planted"
)

func TestNothingPlantedGetsOut(t *testing.T) {
	site := planted.New(t)
	s := remediator.Serve(t, append(append(site.Flags, gatesOpen...), "--storage.path="+t.TempDir(), "--observe.window=200ms")...)
	tables := []string{planted.Curable, planted.Uncounted, planted.Incurable, planted.Unreadable, planted.Paused}
	for _, table := range tables {
		alert := fmt.Sprintf(`{"alerts": [{"labels": {"alertname": "PinotStalledCommit", "table": %q}}]}`, table)
		if status, text := s.Call(t, http.MethodPost, "/webhook", alert, "Authorization", "Bearer "+planted.Key); status != http.StatusOK {
			t.Fatal(status, text)
		}
	}
	var notices strings.Builder
	readNotices := func() string {
		for len(site.Notices) > 0 {
			for _, block := range decoded[slackMessage](t, <-site.Notices).texts() {
				fmt.Fprintln(&notices, block)
			}
		}
		return notices.String()
	}
	clitest.Await(t, readNotices, "curable is consuming again", "uncounted needs a person", "incurable could not be repaired", "unreadable needs a person", "paused needs a person")

	read := func(path string, headers ...string) string {
		_, text := s.Call(t, http.MethodGet, path, "", headers...)
		return text
	}
	for _, path := range []string{"/-/ready", "/-/healthy", "/", "/incidents/1", "/api/v1/incidents"} {
		planted.CheckPublic(t, path+" with no key", read(path))
	}
	planted.CheckPublic(t, "/metrics", read("/metrics"), `result="healed",table="curable"} 1`, `outcome="failed"`, `outcome="refused"`)

	exception := "IllegalStateException: " + planted.Record + " with [redacted]"
	failedCall := "answered 409: ⟦" + planted.Record
	failedQuery := "code 200: ⟦" + planted.Record
	for path, wants := range map[string][]string{
		"/":                 {failedCall},
		"/incidents/1":      {exception, planted.Summary},
		"/incidents/2":      {exception, failedQuery},
		"/incidents/3":      {exception, failedCall},
		"/incidents/5":      {planted.ShownComment},
		"/api/v1/incidents": {exception, `"exception_summary":"` + planted.Summary, failedCall, failedQuery},
	} {
		planted.CheckPrivate(t, path, read(path, "Authorization", "Bearer "+planted.ReadKey), wants...)
	}
	for table, want := range map[string]string{planted.Uncounted: exception, planted.Paused: planted.ShownComment} {
		text, _ := remediator.Run(t, "", "heal", table, "--remediator.url="+s.URL)
		planted.CheckPrivate(t, "heal "+table, text, want)
	}

	s.Stop()
	wants := []string{"answered 409: [withheld]", "code 200: [withheld]", "Umzug 移行 🚚 FORGED"}
	planted.CheckPublic(t, "the log", s.Log.String(), wants...)
	planted.CheckPublic(t, "Slack", readNotices(), append(wants, "Pinot's exception: "+planted.Summary+".")...)
}

type slackMessage struct {
	Text   string
	Blocks []struct{ Text struct{ Text string } }
}

func (m slackMessage) texts() []string {
	texts := []string{m.Text}
	for _, block := range m.Blocks {
		texts = append(texts, block.Text.Text)
	}
	return texts
}
