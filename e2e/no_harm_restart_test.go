//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const webhookRestartConfig = `
remediation:
  remedies: [%s]
  restart:
    timeout: %s
    webhook: {url: %q}
`

// A restarter is a user's service that restarts the server that it is told.
type restarter struct {
	url   string
	calls atomic.Int64
}

func startRestarter(t *testing.T) *restarter {
	r := &restarter{}
	var restarting sync.WaitGroup
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.calls.Add(1)
		var call struct{ Server string }
		err := json.NewDecoder(request.Body).Decode(&call)
		i := slices.IndexFunc(cluster.Servers, func(s *stack.Server) bool { return s.Instance == call.Server })
		if err != nil || i < 0 {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		restarting.Go(func() {
			if err := cluster.Servers[i].Restart(context.Background()); err != nil {
				t.Error(err)
			}
		})
	}))
	t.Cleanup(func() {
		service.Close()
		restarting.Wait()
	})
	r.url = service.URL
	return r
}

func (r *restarter) liveGuard(table *stack.Table) stack.GuardSpec {
	config := fmt.Sprintf(webhookRestartConfig, withRestarts, longTimeout, r.url)
	return stack.GuardSpec{Tables: table.Name, Live: true, Kafka: true, Config: config}
}

// Each case has a fault that only the restart of both servers cures, and a healthy table beside it.
func TestNoHarmRestart(t *testing.T) {
	t.Run("default_settings", func(t *testing.T) {
		r := startRestarter(t)
		table := partialUpsertTable(t, "restart_defaults")
		neighbour := newTable(t, stack.TableSpec{Name: "beside_defaults"})
		produced(t, neighbour, 2000)
		w := startWitness(t, neighbour)
		takeOfflineWithBacklog(t, table)
		g := startGuard(t, r.liveGuard(table))
		detail := outcome(t, g, table, "refused", "catch_up_unproven").Detail
		t.Log(detail)
		wantText(t, detail, pinot.OffsetCheckKey+"=true", pinot.CatchUpWaitKey+"=600000")
		healWith(t, g, table.Name+" --remedy=restart-server", "y", "Refused (catch_up_unproven)", "exit 2")
		must(t, same("restarts", r.calls.Load(), 0))
		sent(t, g, table)
		w.sawNothingWrong(t)
	})
	makeServersCatchUp(t, stack.ByOffsets)
	t.Run("neighbour_reads_the_clock", func(t *testing.T) {
		r := startRestarter(t)
		table := partialUpsertTable(t, "restart_beside_clock")
		neighbour := newTable(t, stack.TableSpec{Name: "beside_with_clock", Partitions: 1, Filter: clockFilter})
		produced(t, neighbour, 2000)
		w := startWitness(t, neighbour)
		takeOfflineWithBacklog(t, table)
		g := startGuard(t, r.liveGuard(table))
		wantText(t, outcome(t, g, table, "refused", "replay_unproven").Detail, "would touch "+neighbour.Name, `depend on "now"`, "!force")
		must(t, same("restarts", r.calls.Load(), 0))
		w.sawNothingWrong(t)
	})
	t.Run("as_advised", func(t *testing.T) {
		r := startRestarter(t)
		table := partialUpsertTable(t, "restart_advised")
		g := startGuard(t, r.liveGuard(table))
		withBystander(t, "beside_advised", func() {
			takeOfflineWithBacklog(t, table)
			awaitHealed(t, g, table)
			endsWell(t, g, table)
		})
		must(t, same("restarts", r.calls.Load(), 2))
	})
}
