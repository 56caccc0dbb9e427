package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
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
