package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// mostUnlisted bounds the open incidents of names that Pinot has not listed. Those of its tables are bounded by their number.
const mostUnlisted = 1000

// ErrTooManyNames is the answer to alerts for which there is no room. The sender should try them again.
var ErrTooManyNames = fmt.Errorf("%d incidents are open for names that Pinot has not listed, so alerts for more such names must wait; "+
	"check the alerts' table label, and set --cluster if they are another cluster's", mostUnlisted)

// A PinotView is what came of asking a controller for its tables.
type PinotView struct {
	// Checked is when it was last asked. It is zero until then, and Reachable then says nothing.
	Checked   time.Time `json:"checked,omitzero"`
	Reachable bool      `json:"reachable"`
	// Failure is why the last answer was missing, or incomplete.
	Failure string `json:"failure,omitempty"`
	// Answered is when a controller last answered, and Tables counts those of its tables that the filters let through.
	Answered time.Time `json:"answered,omitzero"`
	Tables   int       `json:"tables"`
}

// Refresh brings the view of Pinot up to date, and has the storm brake follow the settings. A service calls it every few seconds.
func (e *Engine) Refresh(ctx context.Context) {
	e.mu.Lock()
	e.reconsiderStorm()
	e.mu.Unlock()
	_, _ = e.listTables(ctx, e.client().Routine()) // the view keeps the error
}

// listTables asks Pinot for its tables, and notes the answer.
func (e *Engine) listTables(ctx context.Context, client *pinot.Client) ([]string, error) {
	tables, err := client.Tables(ctx)
	if ctx.Err() != nil {
		return tables, err
	}
	var unmatched []config.Unmatched
	if err == nil {
		unmatched = e.world.Unmatched(tables) // it can take a while, so not under the lock
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	before := e.knownTables(config.Tables{})
	e.listed = e.listed.updated(tables, err)
	if err == nil {
		e.hasListedAll = true
		e.unmatchedSettings = unmatched
	}
	known := e.knownTables(config.Tables{})
	e.metrics.expectOnly(known, before)
	e.pinot.Checked = time.Now()
	e.pinot.Reachable = err == nil || len(tables) > 0
	e.pinot.Tables = len(known)
	e.pinot.Failure = ""
	if err != nil {
		e.pinot.Failure = fmt.Sprintf("%.500s", err)
	}
	if e.pinot.Reachable {
		e.pinot.Answered = e.pinot.Checked
	}
	return tables, err
}

// knownTables returns those of some tables that Pinot has listed and the filters let through, by name. The caller holds the lock.
func (e *Engine) knownTables(tables config.Tables) []string {
	var names []string
	for name := range e.listed {
		if tables.Match(name) && e.world.Includes(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// A listing has the tables that Pinot last named. It is nil until a controller has answered.
type listing map[string]bool

// updated takes a controller's answer. One that failed in part takes no table away.
func (l listing) updated(tables []string, err error) listing {
	if err == nil || (l == nil && len(tables) > 0) {
		l = listing{}
	}
	for _, table := range tables {
		l[table] = true
	}
	return l
}

func (l listing) names() []string { return slices.Sorted(maps.Keys(l)) }

// lacks is false while nothing is known.
func (l listing) lacks(table string) bool { return l != nil && !l[table] }

// roomForUnlisted returns how many more incidents may be opened for names that Pinot has not listed. The caller holds the lock.
func (e *Engine) roomForUnlisted() int {
	room := mostUnlisted
	for table := range e.workers {
		if !e.listed[table] {
			room--
		}
	}
	return room
}
