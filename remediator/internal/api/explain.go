package api

import (
	"context"
	"net/http"
	"net/url"

	"github.com/pinot-guard/pinot-guard/remediator/internal/planner"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// An Explanation is the answer of /explain: a table's settings, and what follows from them.
type Explanation struct {
	planner.Forecasts
	Settings []config.Setting `json:"settings"`
}

// An Explainer explains a table.
type Explainer func(ctx context.Context, table string) (Explanation, error)

// RegisterExplain adds the route that explains a table.
func RegisterExplain(handle func(pattern string, h http.Handler), explain Explainer) {
	handle("GET "+root+"/explain", answer(func(r *http.Request) (Explanation, error) {
		table := r.URL.Query().Get("table")
		if err := tidyTable(&table); err != nil {
			return Explanation{}, err
		}
		return explain(r.Context(), table)
	}))
}

// Explain is an Explainer.
func (c Client) Explain(ctx context.Context, table string) (Explanation, error) {
	return call[Explanation](ctx, c, http.MethodGet, "/explain?table="+url.QueryEscape(table), nil)
}
