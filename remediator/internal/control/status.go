package control

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/listing"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// settingOfHolds names a hold among the settings whose pattern matches no table.
const settingOfHolds = "hold"

// Status returns the state of the gates and brakes, and of the work in hand. It asks Pinot nothing.
func (c *Controls) Status() status.Status {
	now := time.Now()
	work := c.engine.Work()
	tables := c.listing.Latest()
	settings := c.env.Settings()
	s := status.Status{
		Controllers:      c.env.Controllers,
		Live:             c.env.Live(),
		AutoRemediate:    c.env.AutoRemediate,
		DryRun:           c.env.DryRun,
		Off:              c.env.Off(),
		IgnoredOverrides: *c.ignoredOverrides.Load(),
		Hold:             policy.LongestHold(work.Brakes.Holds, now, func(h policy.Hold) bool { return h.Tables.IsZero() }),
		Holds:            holdsInForce(work.Brakes.Holds, tables, now),
		Storm:            status.StormStatus{Phase: work.Brakes.Storm.Phase(now), Tables: work.Brakes.Storm.Tables},
		Repairing:        work.Repairing,
		Queue:            work.Queue,
		JournalWritable:  work.JournalWritable,
		Shortfalls:       work.Brakes.Shortfalls,
		Open:             work.Open,
		Pinot:            tables.Pinot.At(now),
		Controls:         append([]journal.Control{}, work.Brakes.Controls...),
		RestartsStopped:  work.Brakes.RestartsStopped,
		HealAll:          c.batches.Running(),
	}
	slices.Reverse(s.Controls)
	s.Unmatched = unmatched(s.Holds, tables)
	if settings.HasDryRun() {
		s.DryRunTables = slices.DeleteFunc(slices.Clone(tables.Guarded), func(table string) bool { return !settings.For(table).DryRun })
	}
	if s.Storm.Phase == policy.StormOn {
		s.StormUntil = work.Brakes.Storm.Until
	} else {
		s.Storm.Width = work.Brakes.For("", nil, settings, now).Width()
	}
	return s
}

// holdsInForce puts those of all tables first.
func holdsInForce(holds []policy.Hold, tables listing.List, now time.Time) []status.HoldStatus {
	ofAll := []status.HoldStatus{}
	var ofSome []status.HoldStatus
	for _, hold := range holds {
		switch {
		case !hold.InForce(now):
		case hold.Tables.IsZero():
			ofAll = append(ofAll, status.HoldStatus{Hold: hold})
		default:
			covers := slices.DeleteFunc(slices.Clone(tables.Guarded), func(table string) bool { return !hold.Tables.Match(table) })
			ofSome = append(ofSome, status.HoldStatus{Hold: hold, Covers: covers})
		}
	}
	return append(ofAll, ofSome...)
}

// unmatched says nothing until Pinot has listed all of its tables.
func unmatched(holds []status.HoldStatus, tables listing.List) []config.Unmatched {
	all := append([]config.Unmatched{}, tables.Unmatched...)
	if !tables.Complete || len(holds) == 0 {
		return all
	}
	var uses []config.Use
	for _, hold := range holds {
		uses = append(uses, config.Use{Setting: settingOfHolds, Tables: hold.Tables})
	}
	return append(all, config.FindUnmatched(uses, tables.Names)...)
}

// Outlook is that of a status for what a command has named, which may be a table that the filters leave out.
func (c *Controls) Outlook(s status.Status, tables config.Tables) []string {
	if tables.IsOneTable() && !c.env.Includes(tables.String()) {
		return []string{status.Excluded.Detail}
	}
	return s.Outlook(tables)
}

// History returns the incidents of tables as a person names them, newest first. The note is about a name or a pattern that nobody knows.
func (c *Controls) History(named string) (incidents []journal.Incident, note string, err error) {
	incidents = c.engine.Incidents("")
	if named == "" {
		return incidents, "", nil
	}
	withIncidents := c.engine.TablesWithIncidents()
	tables, err := config.NameOrPattern(named, withIncidents)
	if err != nil {
		return nil, "", err
	}
	listed := c.listing.Latest()
	known := slices.Concat(listed.Names, withIncidents)
	slices.Sort(known)
	unmatched := config.FindUnmatched([]config.Use{{Setting: "the filter", Tables: tables}}, slices.Compact(known))
	if listed.Complete && len(unmatched) > 0 {
		note = unmatched[0].Detail
	}
	return slices.DeleteFunc(incidents, func(i journal.Incident) bool { return !tables.Match(i.Table) }), note, nil
}
