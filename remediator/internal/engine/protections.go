package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/shared/config"
)

// settingOfHolds names a hold among the settings whose pattern matches no table.
const settingOfHolds = "hold"

// An Off is a part of Pinot Guard that is not in use, and what that costs.
type Off struct {
	Name string `json:"name"`
	Cost string `json:"cost"`
}

// IsLive reports whether a table may be changed: both gates are open, and the config does not keep it in dry run.
func (e *Engine) IsLive(table string) bool {
	return e.Live() && !e.world.Settings().For(table).DryRun
}

// IsGuardedLive is IsLive for a table that the filters may leave out.
func (e *Engine) IsGuardedLive(table string) bool { return e.IsLive(table) && e.world.Includes(table) }

func (w *worker) live() bool { return w.IsLive(w.table) }

// whyDryRun is for a table that is not live.
func (e *Engine) whyDryRun(table string) string {
	if !e.Live() {
		return "The remediator is in dry run."
	}
	return KeptInDryRun(table)
}

// KeptInDryRun says that the config keeps some tables in dry run, and how to end that.
func KeptInDryRun(tables string) string {
	return "The config keeps " + tables + " in dry run. Set dry_run: false there to allow repairs."
}

// dryRunTables returns the known tables that the config keeps in dry run. The caller holds the lock.
func (e *Engine) dryRunTables() []string {
	settings := e.world.Settings()
	if !settings.HasDryRun() {
		return nil
	}
	return slices.DeleteFunc(e.knownTables(config.Tables{}), func(table string) bool { return !settings.For(table).DryRun })
}

// unmatched says nothing until Pinot has listed all of its tables. The caller holds the lock.
func (e *Engine) unmatched(holds []HoldStatus) []config.Unmatched {
	all := append([]config.Unmatched{}, e.unmatchedSettings...)
	if !e.hasListedAll || len(holds) == 0 {
		return all
	}
	var uses []config.Use
	for _, hold := range holds {
		uses = append(uses, config.Use{Setting: settingOfHolds, Tables: hold.Tables})
	}
	return append(all, config.FindUnmatched(uses, e.listed.names())...)
}

// NoteIgnoredOverrides takes what Prometheus has last said of the thresholds' overrides that do nothing.
func (e *Engine) NoteIgnoredOverrides(overrides []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.ignoredOverrides = overrides
}

// Ignored has a sentence for each setting that does nothing.
func (s Status) Ignored() []string {
	var sentences []string
	for _, unmatched := range s.Unmatched {
		sentences = append(sentences, unmatched.Detail)
	}
	for _, override := range s.IgnoredOverrides {
		sentences = append(sentences, "The override "+override+".")
	}
	return sentences
}

// SomeIgnored is Ignored for a terminal.
func (s Status) SomeIgnored() []string {
	const mostTold = 10
	sentences := s.Ignored()
	if more := len(sentences) - mostTold; more > 0 {
		return append(sentences[:mostTold], fmt.Sprintf("pinot-remediator status --output=json lists the others (%d).", more))
	}
	return sentences
}

// ClosedGates names the flags that are missing, if any.
func ClosedGates(autoRemediate, dryRun bool) string {
	var missing []string
	if !autoRemediate {
		missing = append(missing, "--auto-remediate")
	}
	if dryRun {
		missing = append(missing, "--no-dry-run")
	}
	return strings.Join(missing, " and ")
}
