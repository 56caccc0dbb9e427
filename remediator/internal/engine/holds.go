package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/suggest"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// mostHolds bounds the holds of tables and patterns, and with them the series of their metrics.
const mostHolds = 200

func isOfAllTables(hold policy.Hold) bool { return hold.Tables.IsZero() }

func holdOf(holds []policy.Hold, table string) *policy.Hold {
	return policy.LongestHold(holds, time.Now(), func(h policy.Hold) bool { return h.Tables.Match(table) })
}

// Hold stops the repairs of some tables from their next action on. It replaces only the same owner's hold of the
// same tables, so nobody shortens another's. If the journal fails, the hold is in force until the remediator restarts.
func (e *Engine) Hold(ctx context.Context, hold policy.Hold) (Receipt, error) {
	coverage, err := e.coverageOf(ctx, hold.Tables)
	if err != nil {
		return Receipt{}, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	others := slices.DeleteFunc(slices.Clone(e.brakes.Holds), hold.Replaces)
	isFirstOfAll := isOfAllTables(hold) && !slices.ContainsFunc(e.brakes.Holds, isOfAllTables)
	if len(others) >= mostHolds && !isFirstOfAll {
		return Receipt{}, fmt.Errorf("%w: there are %d holds; release some, or use one pattern for several tables", ErrRefused, len(others))
	}
	replaced := e.takeHolds(hold.Replaces)
	e.setHolds(append(others, hold))
	done := "Repairs are on hold for " + hold.Words() + "."
	for _, earlier := range replaced {
		done += " That replaces the hold for " + earlier.Words() + "."
	}
	receipt, err := e.record(journal.HoldControl, hold.Owner, done, func(s Status) []string { return append(coverage, s.afterHold(hold)...) })
	if err != nil {
		e.restoreHolds(replaced)
		return Receipt{}, fmt.Errorf("the hold is in force, but a restart may end it: %w", err)
	}
	e.noteInIncidents(hold.Tables, done)
	return receipt, nil
}

// coverageOf says which tables a hold would cover, and keeps a mistyped name from passing for a hold.
// While Pinot cannot be asked, any name is taken.
func (e *Engine) coverageOf(ctx context.Context, tables config.Tables) ([]string, error) {
	if tables.IsZero() {
		return nil, nil
	}
	uses := []config.Use{{Setting: settingOfHolds, Tables: tables}}
	e.mu.Lock()
	names := e.listed.names()
	e.mu.Unlock()
	var listErr error
	if len(config.FindUnmatched(uses, names)) > 0 { // the table may be new
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		names, listErr = e.listTables(ctx, e.client())
	}
	unmatched := config.FindUnmatched(uses, names)
	matching := slices.DeleteFunc(slices.Sorted(slices.Values(names)), func(name string) bool { return !tables.Match(name) })
	switch {
	case len(unmatched) > 0 && listErr != nil:
		return []string{"Pinot could not be asked whether any table matches " + unmatched[0].Pattern + "."}, nil
	case len(unmatched) > 0:
		pattern := unmatched[0].Pattern
		return nil, fmt.Errorf("nothing is held, as a real-time table that matches %q was %w%s", pattern, ErrNotFound, suggest.DidYouMean(pattern, names))
	case slices.ContainsFunc(matching, e.world.Includes):
		return []string{"It covers " + cli.Names(matching) + "."}, nil
	}
	return []string{"It covers only " + cli.Names(matching) + ", which the table filters leave out."}, nil
}

// Release ends every hold that was set for just these tables. If the journal fails, they stay.
func (e *Engine) Release(tables config.Tables, by string) (Receipt, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	ended := e.takeHolds(func(h policy.Hold) bool { return h.Tables.Equal(tables) })
	next := func(s Status) []string { return e.outlook(s, tables) }
	switch {
	case len(ended) == 0 && tables.IsZero():
		return e.receipt("There is no hold of all tables, so nothing was released.", next), nil
	case len(ended) == 0:
		return Receipt{}, e.noSuchHold(tables)
	}
	var sentences []string
	for _, hold := range ended {
		sentences = append(sentences, "The hold is released"+byWhom(by)+". It was for "+hold.Words()+".")
	}
	done := strings.Join(sentences, " ")
	receipt, err := e.record(journal.ReleaseControl, by, done, next)
	if err != nil {
		e.restoreHolds(ended)
		return Receipt{}, fmt.Errorf("the hold stays: %w", err)
	}
	e.noteInIncidents(tables, done)
	return receipt, nil
}

func (e *Engine) noSuchHold(tables config.Tables) error {
	err := fmt.Errorf("a hold of %q was %w", tables, ErrNotFound)
	if tables.String() == "storm" {
		return fmt.Errorf("%w; the storm brake ends with pinot-remediator release --storm", err)
	}
	if wider := holdOf(e.brakes.Holds, tables.String()); wider != nil {
		return fmt.Errorf("%w. It is covered by the hold for %s, which ends with %s", err, wider.Words(), wider.ReleaseCommand())
	}
	return fmt.Errorf("%w; pinot-remediator status lists the holds", err)
}

// takeHolds removes some holds, and returns them. The caller holds the lock.
func (e *Engine) takeHolds(wanted func(policy.Hold) bool) []policy.Hold {
	var kept, taken []policy.Hold
	for _, hold := range e.brakes.Holds {
		if wanted(hold) {
			taken = append(taken, hold)
		} else {
			kept = append(kept, hold)
		}
	}
	if len(taken) > 0 {
		e.setHolds(kept)
	}
	return taken
}

// restoreHolds puts holds back after a write has failed. One that has been replaced comes back only if it lasts longer. The caller holds the lock.
func (e *Engine) restoreHolds(holds []policy.Hold) {
	for _, hold := range holds {
		longest := policy.LongestHold(append(e.takeHolds(hold.Replaces), hold), time.Now(), hold.Replaces)
		if longest != nil {
			e.setHolds(append(slices.Clone(e.brakes.Holds), *longest))
		}
	}
}

// setHolds is for a caller that holds the lock.
func (e *Engine) setHolds(holds []policy.Hold) {
	if i := slices.IndexFunc(holds, isOfAllTables); i > 0 { // the status lists it first
		holds = slices.Concat(holds[i:i+1], holds[:i], holds[i+1:])
	}
	e.brakes.Holds = holds
	e.brakesChanged = true
	e.awaitExpiry()
}

// awaitExpiry has the next expiry recorded and told. A hold stops nothing after its time, whether or not that has happened.
func (e *Engine) awaitExpiry() {
	if e.expiryTimer != nil {
		e.expiryTimer.Stop()
	}
	var next time.Time
	for _, hold := range e.brakes.Holds {
		if !hold.Expires.IsZero() && (next.IsZero() || hold.Expires.Before(next)) {
			next = hold.Expires
		}
	}
	if !next.IsZero() {
		e.expiryTimer = time.AfterFunc(time.Until(next), e.expireHolds)
	}
}

func (e *Engine) expireHolds() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ctx.Err() != nil {
		return
	}
	now := time.Now()
	for _, hold := range e.takeHolds(func(h policy.Hold) bool { return !h.InForce(now) }) {
		done := "The hold has expired. It was for " + hold.Words() + "."
		e.recordSoon(journal.HoldExpiredControl, "", done, e.outlook(e.status(), hold.Tables))
		e.noteInIncidents(hold.Tables, done)
	}
	e.awaitExpiry()
}

// CopyObjection says why no gap of a table may be copied now.
func (e *Engine) CopyObjection(table string) string {
	switch {
	case !e.IsLive(table):
		return e.whyDryRun(table)
	case e.IsHeld(table):
		return "Repairs are on hold."
	}
	return ""
}

// IsHeld reports whether a hold covers a table.
func (e *Engine) IsHeld(table string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return holdOf(e.brakes.Holds, table) != nil
}
