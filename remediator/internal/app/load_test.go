package app

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/api"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func TestAFloodOfAlertsIsRecordedAndBraked(t *testing.T) {
	const tables, repeats = 200, 3
	s := newSite(t)
	// The first alerts come before there is a storm. Their tables are not read until all have come.
	flooding := make(chan struct{})
	controller := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		<-flooding
		s.cluster.ServeHTTP(w, r)
	}))
	t.Cleanup(controller.Close)
	s.flags[1] = "--pinot.controller-url=" + controller.URL
	over := make(chan struct{})
	t.Cleanup(func() { close(over) })
	go func() { // or the site's Slack would fill up
		for {
			select {
			case <-s.slack:
			case <-over:
				return
			}
		}
	}()
	s.serve(gatesOpen...)

	var sending sync.WaitGroup
	for i := range tables {
		name := fmt.Sprint("table", i)
		s.cluster.AddTable(pinottest.TableSpec{Name: name}).TakeOffline(0)
		for range repeats {
			sending.Go(func() { s.alert(name) })
		}
	}
	sending.Wait()
	close(flooding)
	s.AwaitMetrics(t, "pinot_remediator_storm 1", `!outcome="observing"`, `!outcome="repairing"`)
	s.Stop()

	_, history := s.serve(gatesOpen...).call(http.MethodGet, "/api/v1/incidents?limit=1000", "")
	recorded, braked := 0, 0
	for _, incident := range decoded[api.History](t, history).Incidents {
		if incident.Notifications == repeats {
			recorded++
		}
		if incident.Refusal == policy.Storm && strings.Contains(incident.Detail, "Look for a common cause") {
			braked++
		}
	}
	if recorded != tables || braked != tables {
		t.Errorf("%d tables have every notification, and %d were refused", recorded, braked)
	}
	s.changes(0)
}
