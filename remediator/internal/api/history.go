package api

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/control"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/service"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

const defaultLimit = 100

// History is the answer of /incidents. Note is set if the filter names a table that nobody knows.
type History struct {
	Incidents []journal.Incident `json:"incidents"`
	Note      string             `json:"note,omitempty"`
}

// Summary is the answer of /summary.
type Summary struct {
	Tables []journal.Summary `json:"tables"`
	Note   string            `json:"note,omitempty"`
}

func registerHistory(handle func(pattern string, h http.Handler), s *service.Service) {
	handle("GET "+root+"/incidents", answer(func(r *http.Request) (History, error) {
		history, err := selected(s.Controls, r)
		limit := defaultLimit
		if text := r.URL.Query().Get("limit"); text != "" && err == nil {
			if limit, err = strconv.Atoi(text); err != nil || limit < 1 {
				return History{}, fmt.Errorf("%w: limit must be a whole number, 1 or more", errBadRequest)
			}
		}
		history.Incidents = history.Incidents[:min(len(history.Incidents), limit)]
		return history, err
	}))
	handle("GET "+root+"/incidents/{id}", answer(func(r *http.Request) (journal.Incident, error) {
		id, _ := strconv.ParseUint(r.PathValue("id"), 10, 64) // there is no incident 0
		return s.Engine.Incident(r.Context(), id)
	}))
	handle("GET "+root+"/summary", answer(func(r *http.Request) (Summary, error) {
		history, err := selected(s.Controls, r)
		summary := Summary{Tables: journal.Summarise(history.Incidents, time.Now()), Note: history.Note}
		for i, table := range summary.Tables {
			summary.Tables[i].Live = s.Parts.Env.IsGuardedLive(table.Table)
		}
		return summary, err
	}))
}

func selected(controls *control.Controls, r *http.Request) (History, error) {
	var history History
	var err error
	table := r.URL.Query().Get("table")
	history.Incidents, history.Note, err = controls.History(table)
	if err != nil {
		return History{}, fmt.Errorf("%w: table: %w", errBadRequest, err)
	}
	// A table's own history must show its stall, even if another incident dealt with the server.
	isLeftOut := func(i journal.Incident) bool { return i.EchoOf != 0 || (table == "" && i.BelongsToAnother()) }
	if r.URL.Query().Get("late_alerts") != "true" { // the incidents that they follow have counted them
		history.Incidents = slices.DeleteFunc(history.Incidents, isLeftOut)
	}
	if !r.URL.Query().Has("since") {
		return history, nil
	}
	age, err := config.ParseDuration(r.URL.Query().Get("since"))
	if err != nil {
		return History{}, fmt.Errorf("%w: since: %w", errBadRequest, err)
	}
	history.Incidents = slices.DeleteFunc(history.Incidents, func(i journal.Incident) bool { return !i.Open() && time.Since(i.Closed) > age })
	return history, nil
}
