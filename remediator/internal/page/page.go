// Package page is the read-only list of incidents, and each one's timeline.
package page

import (
	"bytes"
	"context"
	"embed"
	"html/template"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/remediator/internal/freshness"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const perPage = 100

//go:embed page.html templates
var sources embed.FS

//go:embed style.css
var style string

// A frame is what the top of every page needs.
type frame struct {
	Root    string // links are relative, so that the page works behind a path prefix
	Title   string
	Cluster string
	Refresh bool
}

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"style":   func() template.CSS { return template.CSS(style) },
	"when":    func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05") },
	"clock":   func(t time.Time) string { return t.UTC().Format("15:04:05") },
	"between": func(from, to time.Time) string { return cli.Short(max(0, to.Sub(from)).Round(time.Second)) },
	"lasted":  func(i journal.Incident) string { return cli.Short(i.Lasted(time.Now()).Round(time.Second)) },
	"seconds": func(s *float64) string { return cli.Short(time.Duration(*s) * time.Second) },
	"words":   func(o journal.Outcome) string { return strings.ReplaceAll(string(o), "_", " ") },
}).ParseFS(sources, "page.html", "templates/*.html"))

// A Source is where the page gets its facts.
type Source interface {
	Status() engine.Status
	Incidents(table string) []journal.Incident
	Incident(ctx context.Context, id uint64) (journal.Incident, error)
}

type view struct {
	Root    string // links are relative, so that the page works behind a path prefix
	Title   string
	Cluster string
	Status  engine.Status
	Refresh bool

	Table     string
	Incidents []journal.Incident
	Page      int
	NextPage  int // 0 if this is the last
	Incident  journal.Incident
	Error     string
	Gaps      []freshness.Report
	MoreGaps  int
}

func (v *view) showGaps(gaps []freshness.Report, wanted func(freshness.Report) bool) {
	for _, g := range gaps {
		switch {
		case !wanted(g):
		case len(v.Gaps) == perPage:
			v.MoreGaps++
		default:
			v.Gaps, v.Refresh = append(v.Gaps, g), v.Refresh || g.State == journal.GapOpen
		}
	}
}

// GapsTitle names what the gaps are. The records of a hole were not skipped.
func (v view) GapsTitle() string {
	if slices.ContainsFunc(v.Gaps, func(g freshness.Report) bool { return g.Is(journal.KindHole) }) {
		return "Missing records"
	}
	return "Skipped records"
}

// Register adds the page's routes.
func Register(handle func(pattern string, h http.Handler), source Source, gaps func(table string) []freshness.Report, cluster string) {
	handle("GET /{$}", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := view{Root: "./", Title: "Incidents", Cluster: cluster, Status: source.Status(), Refresh: true, Table: pinot.TableName(r.URL.Query().Get("table"))}
		incidents := source.Incidents(v.Table)
		open := slices.DeleteFunc(slices.Clone(incidents), func(i journal.Incident) bool { return !i.Open() })
		incidents = slices.Concat(open, slices.DeleteFunc(incidents, journal.Incident.Open))
		v.Page, _ = strconv.Atoi(r.URL.Query().Get("page"))
		v.Page = min(max(v.Page, 1), (max(len(incidents), 1)-1)/perPage+1)
		if v.Incidents = incidents[(v.Page-1)*perPage:]; len(v.Incidents) > perPage {
			v.Incidents, v.NextPage = v.Incidents[:perPage], v.Page+1
		}
		if v.Page == 1 {
			v.showGaps(gaps(v.Table), func(g freshness.Report) bool { return v.Table != "" || !g.Settled() })
		}
		render(w, http.StatusOK, "list", v)
	}))
	handle("GET /incidents/{id}", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := view{Root: "../", Title: "No such incident", Cluster: cluster, Status: source.Status()}
		id, _ := strconv.ParseUint(r.PathValue("id"), 10, 64) // there is no incident 0
		var err error
		if v.Incident, err = source.Incident(r.Context(), id); err != nil {
			v.Error = err.Error()
			render(w, http.StatusNotFound, "missing", v)
			return
		}
		v.Title, v.Refresh = v.Incident.Table+", incident "+strconv.FormatUint(id, 10), v.Incident.Open()
		v.showGaps(gaps(v.Incident.Table), func(g freshness.Report) bool {
			return g.Found.After(v.Incident.Opened) && (v.Incident.Open() || g.Found.Before(v.Incident.Closed))
		})
		render(w, http.StatusOK, "incident", v)
	}))
}

func render[View view | manualView](w http.ResponseWriter, status int, name string, v View) {
	var page bytes.Buffer
	if err := templates.ExecuteTemplate(&page, name, v); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w)
}
