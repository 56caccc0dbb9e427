// Package page is the remediator's web page: what is wrong now, the history, and the manual. It changes nothing.
package page

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/headline"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
)

// An Engine has the incidents, newest first.
type Engine interface {
	Incidents(table string) []journal.Incident
	Incident(ctx context.Context, id uint64) (journal.Incident, error)
}

// A Site is where the page gets its facts.
type Site struct {
	Engine Engine
	Report func() headline.Report
	// Gaps returns a table's gaps, or with "" those of all.
	Gaps     func(table string) []ledger.Report
	Includes func(table string) bool
	Cluster  string
}

// Register adds the routes that need a key.
func (s Site) Register(handle func(pattern string, h http.Handler)) {
	handle("GET /{$}", http.HandlerFunc(s.serveRoot))
	handle("GET /history", http.HandlerFunc(s.serveHistory))
	handle("GET /gaps", http.HandlerFunc(s.serveGaps))
	handle("GET /incidents/{id}", http.HandlerFunc(s.serveIncident))
	handle("GET /incidents", toHistory("history"))
	handle("GET /incidents/{$}", toHistory("../history"))
}

func toHistory(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		redirect(w, strings.TrimSuffix(address+"?"+r.URL.Query().Encode(), "?"))
	}
}

func (s Site) serveRoot(w http.ResponseWriter, r *http.Request) {
	switch table := tableOf(r.URL.Query()); {
	case r.URL.Query().Has("page"): // the list of incidents used to be here
		redirect(w, "history?"+r.URL.Query().Encode())
	case table != "":
		s.serveTable(w, table)
	default:
		s.serveNow(w)
	}
}

// redirect keeps the address relative, which http.Redirect does not.
func redirect(w http.ResponseWriter, address string) {
	w.Header().Set("Location", address)
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(http.StatusFound)
}

func (s Site) frame(root, title string) frame {
	return frame{Root: root, Title: title, Cluster: s.Cluster, Now: time.Now()}
}
