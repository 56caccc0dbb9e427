package app

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pinot-guard/pinot-guard/remediator/internal/api"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
)

// listing stands in for a ledger with Kafka access. All else reaches the service. It returns the count of the copies that were asked for.
func (s *site) listing(gaps func() []ledger.Report) *atomic.Int64 {
	service, err := url.Parse(s.URL)
	if err != nil {
		s.Fatal(err)
	}
	var copies atomic.Int64
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/gaps"):
			_ = json.NewEncoder(w).Encode(api.Gaps{Gaps: gaps()})
		case strings.HasSuffix(r.URL.Path, "/gaps/backfill"):
			copies.Add(1)
			_ = json.NewEncoder(w).Encode(journal.Gap{})
		default:
			httputil.NewSingleHostReverseProxy(service).ServeHTTP(w, r)
		}
	}))
	s.Cleanup(front.Close)
	s.URL = front.URL
	return &copies
}

func droppedGap(id int, way ledger.Way) ledger.Report {
	g := journal.Gap{ID: id, Table: "orders", Kind: journal.KindDropped, State: journal.GapReported}
	g.To = 100
	g.Inside.Sequence = id
	g.Drop = journal.Drop{Records: 100, Consuming: way == ledger.ByReplay || way == ledger.AfterChange, Mixed: way == ledger.NoWay}
	return ledger.Report{Gap: g, Way: way}
}

func TestRecoverReplaysAndCopiesAfterAsking(t *testing.T) {
	s := newSite(t).serve(gatesOpen...)
	s.command("", "recover orders", 0, "No dropped records are known", "Kafka access")
	s.command("", "recover ordres", 1, "did you mean orders?")
	copies := s.listing(func() []ledger.Report {
		gaps := []ledger.Report{droppedGap(2, ledger.ByBackfill), droppedGap(1, ledger.NoWay)}
		if len(s.cluster.Changes()) == 0 {
			gaps = append(gaps, droppedGap(3, ledger.ByReplay))
		}
		return gaps
	})
	s.command("n\n", "recover orders", 2, "is read again", "Nothing was changed.")
	s.changes(0)
	s.command("y\nn\n", "recover orders", 2, "Healed by reset", "Nothing was copied.")
	if s.changes(2); copies.Load() != 0 {
		t.Error("it copied after a no")
	}
	s.command("y\n", "recover orders", 2, "The service is copying them.", "Still missing:\n  Gap 1,")
	if copies.Load() != 1 {
		t.Errorf("%d copies", copies.Load())
	}
}

func TestRecoverWaitsForTheDecoder(t *testing.T) {
	s := newSite(t).serve(gatesOpen...)
	s.listing(func() []ledger.Report { return []ledger.Report{droppedGap(1, ledger.AfterChange)} })
	s.command("", "recover orders --yes", 2, "Still missing")
	s.changes(0)
}
