package check

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/exporter/internal/audit"
	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// A report is the check's JSON output. What is unknown is left out.
type report struct {
	Tables []tableReport `json:"tables"`
	Error  string        `json:"error,omitempty"`
	// ConsumingOnly means that the user asked for no account of the records.
	ConsumingOnly bool `json:"consuming_only,omitempty"`

	tablesAreNamed bool
}

type tableReport struct {
	Table      string            `json:"table"`
	Status     health.Status     `json:"status"`
	Result     audit.Result      `json:"result"`
	Headline   string            `json:"headline"`
	Partitions []partitionReport `json:"partitions"`
	finding
	staleness
	// PauseReason is Pinot's word for why the table is paused.
	PauseReason string `json:"pause_reason,omitempty"`
	Notes       []note `json:"notes,omitempty"`
	// Records is what the account of the table's records has found. The omission says why that may not be all.
	Records []recordFinding `json:"records,omitempty"`
	omission

	findings          []audit.Finding // those behind Records
	cannotBeAccounted omission
	code              int
	controller        string
}

type partitionReport struct {
	Partition int           `json:"partition"`
	Status    health.Status `json:"status"`
	finding
	staleness
	Segment           string          `json:"segment,omitempty"`
	ReplicasExpected  int             `json:"replicas_expected"`
	ReplicasConsuming *int            `json:"replicas_consuming,omitempty"`
	LagRecords        *int64          `json:"lag_records,omitempty"`
	LagSeconds        *float64        `json:"lag_seconds,omitempty"`
	CatchUpSeconds    *float64        `json:"catch_up_seconds,omitempty"`
	RetentionLeft     *float64        `json:"retention_left_seconds,omitempty"`
	StandingSeconds   float64         `json:"standing_seconds,omitempty"` // with work to do, though not yet stalled
	Replicas          []replicaReport `json:"replicas"`
}

type replicaReport struct {
	Server string        `json:"server"`
	Status health.Status `json:"status"`
	finding
	Activity   health.Activity `json:"activity,omitempty"`
	Offset     string          `json:"offset,omitempty"`
	LagRecords *int64          `json:"lag_records,omitempty"`
}

type finding struct {
	Cause            health.Cause    `json:"cause,omitempty"`
	OrCause          health.Cause    `json:"or_cause,omitempty"`
	Late             health.Delay    `json:"late_reason,omitempty"`
	Reason           health.Reason   `json:"reason,omitempty"`
	Summary          string          `json:"summary,omitempty"`
	Evidence         string          `json:"evidence,omitempty"`
	Exception        string          `json:"exception,omitempty"`
	ExceptionSummary string          `json:"exception_summary,omitempty"`
	LogSearch        string          `json:"log_search,omitempty"`
	NextStep         string          `json:"next_step,omitempty"`
	Calls            []string        `json:"calls,omitempty"`        // the commands that take the next step
	Patch            json.RawMessage `json:"config_patch,omitempty"` // gets past a bad record
	Why              string          `json:"why,omitempty"`          // the usual cure is not the next step
	StallSeconds     *float64        `json:"stall_seconds,omitempty"`
}

// A staleness has either its exact figure or its bounds.
type staleness struct {
	Exact   *float64 `json:"staleness_seconds,omitempty"`
	AtLeast *float64 `json:"staleness_at_least_seconds,omitempty"`
	AtMost  *float64 `json:"staleness_at_most_seconds,omitempty"`
}

func newStaleness(s health.Staleness) (report staleness) {
	if s.IsExact {
		return staleness{Exact: seconds(new(s.Figure()))}
	}
	if s.AtLeast > 0 {
		report.AtLeast = seconds(&s.AtLeast)
	}
	if s.HasMost {
		report.AtMost = seconds(&s.AtMost)
	}
	return report
}

func seconds(d *time.Duration) *float64 {
	if d == nil {
		return nil
	}
	return new(d.Round(time.Millisecond).Seconds())
}

func newFinding(f health.Finding) finding {
	result := finding{Cause: f.Cause, OrCause: f.Also, Reason: f.Reason, Summary: f.Explain().Summary, Evidence: f.Evidence, NextStep: f.Explain().NextStep}
	if stall, known := f.Stall(); known {
		result.StallSeconds = seconds(&stall)
	}
	return result
}

func (f *finding) addLateness(p health.Partition) {
	if p.IsOnlyLate() {
		f.Late = p.Late.Delay
		f.Summary = p.Explain().Summary
		f.Evidence = p.LateEvidence()
	}
}

func (f *finding) addClue(clue health.Clue) {
	f.Exception = clue.Exception.Whole()
	f.ExceptionSummary = clue.Exception.String()
	f.LogSearch = clue.Search
}

func (f *finding) advise(advice policy.Advice) {
	f.NextStep = advice.NextStep
	f.Calls = advice.Calls
	f.Patch = []byte(advice.Patch)
	f.Why = advice.Why
}

func newReport(names []string, cases []policy.Case) report {
	r := report{Tables: []tableReport{}}
	for i, c := range cases {
		if c.Gone {
			continue
		}
		t := tableReport{Table: names[i], Status: c.Verdict.Status, Partitions: []partitionReport{}, finding: newFinding(c.Verdict.Finding)}
		if c.Pause.Active {
			t.PauseReason = c.Pause.Reason
		}
		t.controller = c.Controller
		t.staleness = newStaleness(c.Verdict.StalenessAfter(0))
		t.Notes = notesOn(c.Observation)
		t.cannotBeAccounted = omissionOf(c)
		for _, p := range c.Verdict.Partitions {
			advice := policy.Advise(c, p)
			t.Partitions = append(t.Partitions, newPartitionReport(p, advice))
			if p.Finding == c.Verdict.Finding && (p.Finding != health.Finding{Status: health.Healthy} || p.IsOnlyLate()) {
				t.advise(advice)
				t.addClue(p.Clue)
				t.addLateness(p)
			}
		}
		r.Tables = append(r.Tables, t)
	}
	// The accounts are made in this order, so that a table with a fault is not the one for which no time is left.
	slices.SortStableFunc(r.Tables, func(a, b tableReport) int { return cmp.Compare(rank(a.Status), rank(b.Status)) })
	return r
}

func newPartitionReport(p health.Partition, advice policy.Advice) partitionReport {
	report := partitionReport{
		Partition: p.ID, Status: p.Status, finding: newFinding(p.Finding), Segment: p.Segment,
		ReplicasExpected: p.Expected, ReplicasConsuming: p.Consuming, Replicas: []replicaReport{},
		LagRecords: p.Lag, LagSeconds: seconds(p.LagTime), RetentionLeft: seconds(p.RetentionLeft),
	}
	report.advise(advice)
	report.addClue(p.Clue)
	report.addLateness(p)
	report.staleness = newStaleness(p.Staleness)
	if left, ok := p.CatchUp(); ok {
		report.CatchUpSeconds = seconds(&left)
	}
	for _, r := range p.Replicas {
		replica := replicaReport{Server: r.Server, Status: r.Status, finding: newFinding(r.Finding), Activity: r.Activity, LagRecords: r.Lag}
		diedOfRecord := r.Cause == health.ConsumerDead && p.Cause == health.BadRecord
		if (r.Cause == p.Cause && r.Status == p.Status) || diedOfRecord {
			replica.advise(advice)
		}
		if r.Status == health.Healthy || r.Status == health.CriticalLag {
			report.StandingSeconds = max(report.StandingSeconds, *seconds(&r.Standing))
		}
		if r.Consumer != nil {
			replica.Offset = string(r.Consumer.Offset)
		}
		report.Replicas = append(report.Replicas, replica)
	}
	return report
}

func (r report) exitCode() int {
	code := 0
	if len(r.Tables) > 0 {
		code = r.Tables[0].code
	}
	if code == 0 && r.Error != "" {
		return ExitUnknown
	}
	return code
}

func (r report) writeJSON(w io.Writer) error {
	return cli.WriteJSON(w, r)
}
