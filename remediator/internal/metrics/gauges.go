package metrics

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
)

var (
	liveDesc       = prometheus.NewDesc(prefix+"live", "Whether both gates are open.", nil, nil)
	holdDesc       = prometheus.NewDesc(prefix+"hold", "Whether a person has put the repairs of all tables on hold.", nil, nil)
	stormDesc      = prometheus.NewDesc(prefix+"storm", "Whether the storm brake stops repairs.", nil, nil)
	holdSinceDesc  = prometheus.NewDesc(prefix+"hold_since_timestamp_seconds", "When each hold in force was set. tables is its name or pattern, and empty for all.", []string{"tables", "owner"}, nil)
	holdExpiryDesc = prometheus.NewDesc(prefix+"hold_expiry_timestamp_seconds", "When each hold that has an expiry ends.", []string{"tables", "owner"}, nil)
	tableHeldDesc  = prometheus.NewDesc(prefix+"table_held", "1 for each known table that a hold of a table or pattern covers.", []string{"table"}, nil)
	tableDryDesc   = prometheus.NewDesc(prefix+"table_dry_run", "1 for each known table that the config keeps in dry run.", []string{"table"}, nil)
	unmatchedDesc  = prometheus.NewDesc(prefix+"unmatched_pattern", "1 for each name or pattern of a flag, a rule or a hold that applies to no table.", []string{"setting", "pattern"}, nil)
	pinotUpDesc    = prometheus.NewDesc(prefix+"pinot_up", "Whether a controller listed the tables at the remediator's last attempt.", nil, nil)
	journalDesc    = prometheus.NewDesc(prefix+"journal_writable", "Whether the last write to the journal succeeded.", nil, nil)
	repairingDesc  = prometheus.NewDesc(prefix+"repairs_in_progress", "Tables that are being repaired.", nil, nil)
	shortfallDesc  = prometheus.NewDesc(prefix+"shortfall_rows", "For a table that is stopped because a repair lost rows: what its segment held before, and how many of those after.", []string{"table", "partition", "segment", "when"}, nil)
	notBackDesc    = prometheus.NewDesc(prefix+"restarts_stopped", "1 while a server that did not come back from its restart stops all others. table is the one to acknowledge.", []string{"server", "table"}, nil)
	incidentDesc   = prometheus.NewDesc(prefix+"open_incident", "1 for each open incident, with how it stands.", []string{"table", "outcome", "refusal"}, nil)
	copiesDesc     = prometheus.NewDesc(prefix+"open_copies_incident", "The same for an incident about the copies of finished segments.", []string{"table", "outcome", "refusal"}, nil)
)

func number(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

// Gauges is a collector that shows the status.
type Gauges func() status.Status

// Describe describes nothing, as the series come and go.
func (Gauges) Describe(chan<- *prometheus.Desc) {}

// Collect sends the gauges.
func (g Gauges) Collect(ch chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		ch <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	s := g()
	gauge(liveDesc, number(s.Live))
	gauge(holdDesc, number(s.Hold != nil))
	gauge(stormDesc, number(!s.StormUntil.IsZero()))
	gauge(journalDesc, number(s.JournalWritable))
	gauge(repairingDesc, float64(s.Repairing))
	for table, shortfall := range s.Shortfalls {
		partition := strconv.Itoa(shortfall.Partition)
		gauge(shortfallDesc, float64(shortfall.Before), table, partition, shortfall.Segment, "before")
		gauge(shortfallDesc, float64(shortfall.After), table, partition, shortfall.Segment, "after")
	}
	if failure := s.RestartsStopped; failure != nil {
		gauge(notBackDesc, 1, failure.Server, failure.Table)
	}
	for _, incident := range s.Open {
		desc := incidentDesc
		if incident.Copies { // its refusal or failure must not page for a stall that follows
			desc = copiesDesc
		}
		gauge(desc, 1, incident.Table, string(incident.Outcome), string(incident.Refusal))
	}
	if !s.Pinot.Checked.IsZero() {
		gauge(pinotUpDesc, number(s.Pinot.Reachable))
	}
	for _, table := range s.DryRunTables {
		gauge(tableDryDesc, 1, table)
	}
	for _, unmatched := range s.Unmatched {
		gauge(unmatchedDesc, 1, unmatched.Setting, unmatched.Pattern)
	}
	held := map[string]bool{}
	for _, hold := range s.Holds {
		gauge(holdSinceDesc, float64(hold.Since.Unix()), hold.Tables.String(), hold.Owner)
		if !hold.Expires.IsZero() {
			gauge(holdExpiryDesc, float64(hold.Expires.Unix()), hold.Tables.String(), hold.Owner)
		}
		for _, table := range hold.Covers {
			held[table] = true
		}
	}
	for table := range held {
		gauge(tableHeldDesc, 1, table)
	}
}
