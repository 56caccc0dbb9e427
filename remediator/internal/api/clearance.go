package api

import (
	"context"
	"net/http"
	"net/url"

	"github.com/pinot-guard/pinot-guard/remediator/internal/clearance"
)

func registerClearances(handle func(pattern string, h http.Handler), desk *clearance.Desk) {
	for _, question := range []clearance.Question{clearance.CanRestart, clearance.CaughtUp} {
		handle("GET "+root+"/"+string(question), answer(func(r *http.Request) (clearance.Reply, error) {
			return desk.Ask(r.Context(), question, r.URL.Query().Get("server"))
		}))
	}
}

// Ask is Desk.Ask.
func (c Client) Ask(ctx context.Context, question clearance.Question, server string) (clearance.Reply, error) {
	return call[clearance.Reply](ctx, c, http.MethodGet, "/"+string(question)+"?server="+url.QueryEscape(server), nil)
}
