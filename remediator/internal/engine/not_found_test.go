package engine_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// proxyPages are the bodies of a proxy that has lost its route to Pinot.
var proxyPages = map[string]string{
	"nothing": "",
	"text":    "404 page not found",
	"HTML":    "<html><h1>404 Not Found</h1></html>",
	"JSON":    `{"code":404,"error":"Not Found"}`,
}

const pinotHasNoRoute = `{"code":404,"error":"HTTP 404 Not Found"}`

// answering404 has every request whose path holds the text get a 404 with a body, and not reach Pinot.
func (w *world) answering404(text, body string) *world {
	w.setNetwork(func(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
		if !strings.Contains(r.URL.Path, text) {
			return deliver(), nil
		}
		resp := replyOf(http.StatusNotFound)
		resp.Body = io.NopCloser(strings.NewReader(body))
		return resp, nil
	})
	return w
}

func (w *world) loseRouteFor(d time.Duration, body string) {
	w.answering404("/", body)
	time.AfterFunc(d, func() { w.setNetwork(nil) })
}

func (w *world) incidentIsOpen(want bool) {
	w.Helper()
	if i := w.latest(); i.Closed.IsZero() != want {
		w.Fatalf("want the incident to be open: %v\n%+v", want, i.Timeline)
	}
}

func TestA404AfterARepairSkipsNoProof(t *testing.T) {
	for kind, page := range proxyPages {
		run(t, "the rows are counted, with "+kind, twoReplicas, func(w *world) {
			w.TakeOffline(0, 0)
			w.after("/forceCommit", func() { w.loseRouteFor(10*time.Second, page) })
			if proof := w.alert().healed().sent(forceCommit).latest().Proof; !strings.Contains(proof, "still hold") {
				w.Error(proof)
			}
		})
		run(t, "lost rows are found, with "+kind, twoReplicas, func(w *world) {
			w.TakeOffline(0, 0)
			w.after("/forceCommit", func() {
				w.loseRouteFor(10*time.Second, page)
				time.AfterFunc(9*time.Second, func() { w.DeleteSegment(0, 0) })
			})
			w.alert().lostRows().wait(10 * time.Minute).incidentIsOpen(true)
		})
	}
	run(t, "a 404 that lasts proves no cure", twoReplicas, func(w *world) {
		w.TakeOffline(0)
		w.after("/periodictask", func() { w.answering404("/", "") })
		w.alert().ends(journal.Failed, policy.EvidenceIncomplete).sent(validation).incidentIsOpen(true)
	})
}

func TestOnlyATableThatIsGoneClosesItsIncident(t *testing.T) {
	refusedOnHold := func(w *world) *world {
		w.TakeOffline(0)
		return w.hold().alert().refused(policy.OnHold)
	}
	for kind, page := range proxyPages {
		run(t, "a proxy answers with "+kind, twoReplicas, func(w *world) {
			refusedOnHold(w).answering404("/", page).wait(5 * time.Minute).incidentIsOpen(true)
		})
	}
	run(t, "the table is still listed", twoReplicas, func(w *world) {
		refusedOnHold(w).answering404("/tables/orders", pinotHasNoRoute).wait(5 * time.Minute).incidentIsOpen(true)
	})
	run(t, "Pinot says that it is gone", twoReplicas, func(w *world) {
		refusedOnHold(w).cluster.DropTable("orders")
		w.wait(5 * time.Minute).incidentIsOpen(false)
	})
	run(t, "a proxy replaces Pinot's words, and the list lacks the table", twoReplicas, func(w *world) {
		refusedOnHold(w).cluster.DropTable("orders")
		w.answering404("/tables/orders", proxyPages["HTML"]).wait(5 * time.Minute).incidentIsOpen(false)
	})
}

func TestA404OpensNoGuard(t *testing.T) {
	for kind, page := range map[string]string{"a proxy": proxyPages["JSON"], "a release with no such route": pinotHasNoRoute} {
		run(t, "the jobs during a rebalance, from "+kind, twoReplicas, func(w *world) {
			w.TakeOffline(0)
			w.Rebalance(true)
			w.answering404("/jobs", page).alert().refused(policy.EvidenceIncomplete).says("/jobs", "404").sent()
		})
		run(t, "the jobs of a neighbour before a restart, from "+kind, partialUpsert, func(w *world) {
			w.addTable("clicks", busy).Rebalance(true)
			w.deadUpsertReplica()
			w.answering404("/clicks/jobs", page).alert().refused(policy.EvidenceIncomplete).says("/clicks/jobs").restarted()
		}, withRestarts, vouching)
		run(t, "the flag of a server that is starting, from "+kind, twoReplicas, func(w *world) {
			w.TakeOffline(0, 0)
			w.cluster.SetServer(0, pinottest.Starting)
			w.answering404("/instances/", page).alert().refused(policy.EvidenceIncomplete).says("/instances/").sent()
		})
	}
	run(t, "the segments of a neighbour that has one replica", partialUpsert, func(w *world) {
		w.addTable("lonely", oneReplica)
		w.deadUpsertReplica()
		w.answering404("/tables/lonely/", "").alert().refused(policy.EvidenceIncomplete).says("/tables/lonely/").restarted()
	}, withRestarts, vouching)
}
