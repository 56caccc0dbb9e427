package app

import (
	"net/http"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/internal/planted"
)

func TestNothingPlantedGetsOut(t *testing.T) {
	site := planted.New(t)
	site.AddTable(spec{Name: "odd\x1b\u202ename"}).TakeOffline(0)

	for _, format := range []string{"logfmt", "json"} {
		s := exporter.Serve(t, append(site.Flags, quickly, "--query.interval=100ms", "--log.format="+format)...)
		metrics := s.AwaitMetrics(t, `exception="`+planted.Summary+`",search="",table="curable"`, `pinot_table_next_step_info{cause="consumer_dead"`,
			`pinot_table_poll_success{table="unreadable"} 0`, `pinot_table_query_success{table="uncounted"} 0`, "pinot_table_pause_info{",
			`team="shop FORGED`, `pinot_table_status{status="STALLED_COMMIT",table="odd\\u001b\\u202ename"}`)
		planted.CheckPublic(t, "/metrics", metrics)
		for _, path := range []string{"/", "/-/ready", "/-/healthy"} {
			_, text := s.Call(t, http.MethodGet, path, "")
			planted.CheckPublic(t, path, text)
		}
		planted.CheckPublic(t, "the log", clitest.Await(t, s.Log.String, "answered 409: [withheld]", "code 200: [withheld]", "Umzug 移行 🚚 FORGED", "u202ename"))
		s.Stop()
	}

	wants := []string{"IllegalStateException: " + planted.Record + " with [redacted]", "answered 409: ⟦" + planted.Record}
	text, _ := exporter.Run(t, "", append(site.Flags, "check", "--window=300ms")...)
	planted.CheckPrivate(t, "check", text, append(wants, planted.ShownComment, `odd\u001b\u202ename`)...)
	text, _ = exporter.Run(t, "", append(site.Flags, "check", "--window=300ms", "--output=json")...)
	planted.CheckPrivate(t, "check's JSON", text, append(wants, `"exception_summary":"`+planted.Summary, `"odd\u001b\u202ename"`)...)
}
