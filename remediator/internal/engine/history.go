package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// Incidents returns a table's incidents, or with "" those of all, newest first.
func (e *Engine) Incidents(table string) []journal.Incident {
	e.mu.Lock()
	defer e.mu.Unlock()
	incidents := []journal.Incident{}
	for _, incident := range slices.Backward(e.incidents) {
		if table == "" || incident.Table == table {
			incidents = append(incidents, *incident)
		}
	}
	return incidents
}

// Incident returns one incident.
func (e *Engine) Incident(_ context.Context, id uint64) (journal.Incident, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if incident := e.incidentByID(id); incident != nil {
		return *incident, nil
	}
	return journal.Incident{}, fmt.Errorf("incident %d %w; old ones are dropped", id, ErrNotFound)
}

// History is Incidents for tables as a person names them. The note is about a name or a pattern that nobody knows.
func (e *Engine) History(named string) (incidents []journal.Incident, note string, err error) {
	incidents = e.Incidents("")
	if named == "" {
		return incidents, "", nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	tables, err := config.NameOrPattern(named, e.tablesWithIncidents())
	if err != nil {
		return nil, "", err
	}
	incidents = slices.DeleteFunc(incidents, func(i journal.Incident) bool { return !tables.Match(i.Table) })
	known := append(e.listed.names(), e.tablesWithIncidents()...)
	slices.Sort(known)
	unmatched := config.FindUnmatched([]config.Use{{Setting: "the filter", Tables: tables}}, slices.Compact(known))
	if e.hasListedAll && len(unmatched) > 0 {
		note = unmatched[0].Detail
	}
	return incidents, note, nil
}
