package page

import (
	"net/http"
	"slices"
	"sync"

	"github.com/pinot-guard/pinot-guard/docs"
	"github.com/pinot-guard/pinot-guard/remediator/internal/manual"
)

var documents = sync.OnceValues(func() ([]manual.Document, error) { return manual.Render(docs.Pages) })

// A manualView is shown without a key, so it has nothing of the installation.
type manualView struct {
	frame
	Documents []manual.Document
	Document  manual.Document
	NotFound  bool
}

// RegisterManual adds the routes of the manual.
func RegisterManual(handle func(pattern string, h http.Handler)) {
	handle("GET /docs/{$}", http.HandlerFunc(serveManual))
	handle("GET /docs/{file}", http.HandlerFunc(serveManual))
}

func serveManual(w http.ResponseWriter, r *http.Request) {
	all, err := documents()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	v := manualView{frame: frame{Root: "../", Title: "Manual"}, Documents: all}
	file := r.PathValue("file")
	found := slices.IndexFunc(all, func(d manual.Document) bool { return d.File == file })
	switch {
	case file == "":
		render(w, http.StatusOK, "contents", v)
	case found < 0:
		v.NotFound = true
		render(w, http.StatusNotFound, "contents", v)
	default:
		v.Document = all[found]
		v.Title = v.Document.Title
		render(w, http.StatusOK, "document", v)
	}
}
