package engine_test

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

var (
	// wedgedReport is the first entry in the list of a partition's consumers, which is that of server 0.
	wedgedReport = regexp.MustCompile(`\{"serverName":"` + pinottest.Server(0) + `".*?"availabilityLagMsMap":\{[^}]*\}\}\},?`)
	// countedRows finds a segment in a query's answer, and after it the host if that was asked for, or else the count.
	countedRows = regexp.MustCompile(`\["(orders__0__[^"]+)",("[^"]+"|\d+)`)
)

const missingReply = `{"resultTable":{"rows":[]},"partialResult":true,"numServersQueried":1,"numServersResponded":1,
	"exceptions":[{"errorCode":235,"message":"1 segments [%s] missing on server: %s"}]}`

// A hungReset changes the simulator's replies about orders to those of Pinot 1.5.1 after the reset of a consumer that ignores interrupts.
type hungReset struct {
	mu     sync.Mutex
	active bool
}

// hangReset wedges the consumer on server 0 of a table with one partition, and has a person reset it.
func (w *world) hangReset(replicas int) *world {
	h := &hungReset{}
	w.Wedge(0, 0)
	w.kubelet.start = func(server int) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.active = h.active && server != 0
		w.cluster.SetServer(server, pinottest.Up)
	}
	w.setNetwork(func(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
		reply := deliver()
		body, err := io.ReadAll(reply.Body)
		reply.Body = io.NopCloser(strings.NewReader(h.rewrite(r.URL.Path, string(body), replicas)))
		return reply, err
	})
	return w.wait(10*time.Minute).heal(policy.Request{Remedy: config.Reset}).ends(journal.Failed, "")
}

func (h *hungReset) rewrite(path, body string, replicas int) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.active = h.active || strings.HasSuffix(path, "/reset")
	counted := countedRows.FindStringSubmatch(body)
	switch {
	case !h.active:
	case path == "/tables/orders/consumingSegmentsInfo":
		return strings.ReplaceAll(wedgedReport.ReplaceAllString(body, ""), ",]", "]")
	case counted != nil && (replicas == 1 || counted[2] == wedgedHost || counted[2] == wedgedRows):
		return fmt.Sprintf(missingReply, counted[1], pinottest.Server(0))
	}
	return body
}

const (
	wedgedHost = `"pinot-0"`
	// wedgedRows is what a table of 100 records a second holds when a story begins.
	wedgedRows = "6000"
)

func TestAResetThatHangs(t *testing.T) {
	pair := spec{Rate: 100, Partitions: 1, FlushRows: 10_000_000}
	alone := spec{Rate: 100, Partitions: 1, FlushRows: 10_000_000, Replicas: 1}
	run(t, "is followed by a restart", pair, func(w *world) {
		w.hangReset(2).alert().healed().restarted(0).sent(reset0).holdsEveryRecord()
	}, withRestarts, vouching)
	run(t, "also of the only replica", alone, func(w *world) {
		w.hangReset(1).alert().healed().restarted(0).sent(reset0).holdsEveryRecord()
	}, withRestarts, withKafka)
	run(t, "ends in the advice to restart, if restarts are off", pair, func(w *world) {
		w.hangReset(2).alert().refused(policy.NoSafeCure).says("has not started a consumer").sent(reset0)
	})
	run(t, "forbids the restart of its peer", pair, func(w *world) {
		w.hangReset(2).alert()
		w.reload(withRestarts)
		w.addTable("clicks", partialUpsert).KillConsumers(0, 1)
		w.notify("clicks")
		w.settle().restarted()
		plan, err := w.process.Plan(w.Context(), "clicks", aRestart)
		w.must(err)
		if plan.Refusal != policy.OnlyReplica || !strings.Contains(plan.Detail, "would touch orders") {
			w.Errorf("%+v", plan)
		}
	}, withKafka)
}
