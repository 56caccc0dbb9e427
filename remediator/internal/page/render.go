package page

import (
	"bytes"
	"embed"
	"html/template"
	"io"
	"net/http"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/untrusted"
)

//go:embed templates
var sources embed.FS

//go:embed style.css
var style string

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"style":    func() template.CSS { return template.CSS(style) },
	"when":     when,
	"day":      day,
	"clock":    func(t time.Time) string { return t.UTC().Format(time.TimeOnly) },
	"number":   number[int],
	"rows":     number[int64],
	"sentence": sentence,
	"runbook":  runbookOf,
}).ParseFS(sources, "templates/*.html"))

// A frame is what the top and the bottom of every page need.
type frame struct {
	Root    string // links are relative, so that the page works behind a path prefix
	Title   string
	Cluster string
	Now     time.Time
	Refresh bool
}

// A tone is a colour, and the name of its class in the style sheet.
type tone string

const (
	good  tone = "good"  // all is well
	bad   tone = "bad"   // a person is needed, or records are lost
	warn  tone = "warn"  // it is not well yet, or nobody knows
	plain tone = "plain" // it is over, or of no concern
)

// A tag is a state in a word or two.
type tag struct {
	Tone tone
	Text string
}

type view interface {
	nowView | tableView | historyView | gapsView | incidentView | problemView | manualView
}

// A problemView is the answer to an address that leads nowhere.
type problemView struct {
	frame
	Problem string
}

func render[View view](w http.ResponseWriter, status int, name string, v View) {
	var page bytes.Buffer
	if err := templates.ExecuteTemplate(&page, name, v); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; frame-ancestors 'none'")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, untrusted.Lines(page.String())) // it fails only if the client has gone
}
