package app

import (
	"net/http"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/planted"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func TestATablesNameReordersNothing(t *testing.T) {
	const name, shown = "odd\u202ename", `u202ename`
	s := newSite(t).serve()
	s.cluster.AddTable(pinottest.TableSpec{Name: name}).TakeOffline(0)
	s.alert(name)
	planted.CheckPublic(t, "Slack", <-s.slack, shown)
	for _, path := range []string{"/metrics", "/", "/incidents/1", "/api/v1/incidents"} {
		_, text := s.call(http.MethodGet, path, "")
		planted.CheckPrivate(t, path, text, shown)
	}
	for _, command := range []string{"status", "history"} {
		for _, output := range []string{"--output=text", "--output=json"} {
			text, _ := remediator.Run(t, "", command, output, s.config, "--remediator.url="+s.URL)
			planted.CheckPrivate(t, command+" "+output, text, shown)
		}
	}
}
