// Package threshold is the one table of the alerts' thresholds. Run make generate after a change.
package threshold

import "time"

// The defaults that the programs use too, so that they agree with the alerts.
const (
	Stall      = 10 * time.Minute
	Proved     = 30 * time.Second
	Dead       = 5 * time.Second
	LagRecords = 50_000
	Stale      = 10 * time.Minute
)

// A Threshold is a number in the alert rules that a user may change.
type Threshold struct {
	Name    string
	Default float64
	Meaning string
}

// OfTables are the thresholds that a table, a team or a tier may override.
var OfTables = []Threshold{
	{"stall_seconds", Stall.Seconds(), "How long a replica may have work and make no progress."},
	{"proved_seconds", Proved.Seconds(), "How long a stall may last once nothing routine can explain it. An override of stall_seconds sets this too."},
	{"dead_seconds", Dead.Seconds(), "How long a replica may be known to be dead."},
	{"lag_records", LagRecords, "How many records the slowest replica may be behind."},
	{"stale_seconds", Stale.Seconds(), "How long the oldest record that a query may lack may have waited."},
	{"objective_ratio", 0, "The share of the time for which a table should be within objective_seconds, such as 0.99. With 0 it has no objective."},
	{"objective_seconds", 60, "How stale a table may be, and still meet its objective."},
	{"repair_seconds", 900, "How long the remediator has, before a partition with no consuming replica pages."},
	{"retention_seconds", 21_600, "How long before retention takes uncommitted or dropped records to warn. Half of the retention is used if that is less."},
	{"freshness_seconds", 900, "How far behind in time a table with a backfill stream may be."},
	{"freshness_records", 10_000_000, "How many records a table with a backfill stream may be behind."},
	{"catch_up_seconds", 300, "How soon such a table must catch up by itself, to need no skip."},
	{"gap_seconds", 1200, "How long an open gap may come no nearer to closing."},
	{"missing_offsets", 0, "How many offsets a table may lack."},
	{"diverged_rows", 0, "By how many rows the replicas of a segment may differ."},
	{"dropped_ratio", 0.05, "What share of a partition's records may become no row, where the table's config explains no drop."},
	{"rows_fall_ratio", 0.8, "What share of its usual rows a partition may lack, on a table with a filter, a rollup or an unnest."},
	{"pause_seconds", 43_200, "How long a person's pause may last."},
}

// OfFleet are the thresholds that have one value for all tables and clusters.
var OfFleet = []Threshold{
	{"hold_seconds", 43_200, "How long a hold with no expiry may last."},
	{"storm_tables", 5, "From how many tables that go down together there is one page for all."},
}

// Names returns the names of some thresholds.
func Names(thresholds []Threshold) []string {
	var names []string
	for _, t := range thresholds {
		names = append(names, t.Name)
	}
	return names
}
