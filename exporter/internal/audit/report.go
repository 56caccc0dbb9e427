package audit

import (
	"io"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
)

// The exit codes, which are those of Nagios plugins.
const (
	exitFlawed  = 1
	exitMissing = 2
	exitUnknown = 3
)

var exitCodes = map[account.Weight]int{account.Flaw: exitFlawed, account.Lack: exitMissing, account.Doubt: exitUnknown}

// A report is the audit's JSON output.
type report struct {
	Table      string            `json:"table"`
	Deep       bool              `json:"deep"`
	Offsets    account.Classes   `json:"offsets"`
	Partitions []partitionReport `json:"partitions"`
	Errors     []string          `json:"errors,omitempty"`
}

type partitionReport struct {
	Partition int `json:"partition"`
	offsets.Range
	Offsets  account.Classes `json:"offsets"`
	Findings []finding       `json:"findings"`
}

type finding struct {
	account.Finding
	Summary  string `json:"summary"`
	NextStep string `json:"next_step,omitempty"`
}

func newPartitionReport(table, controller string, id int, result account.Result) partitionReport {
	p := partitionReport{Partition: id, Range: result.Range, Offsets: result.Classes, Findings: []finding{}}
	for _, f := range result.Findings {
		p.Findings = append(p.Findings, finding{Finding: f, Summary: f.Kind.Explain().Summary, NextStep: f.Kind.NextStep(table, controller)})
	}
	return p
}

func newReport(o Options, partitions []partitionReport, failures []string) report {
	r := report{Table: o.Table, Deep: o.Deep, Partitions: append([]partitionReport{}, partitions...), Errors: failures}
	for _, p := range partitions {
		r.Offsets.Add(p.Offsets)
	}
	return r
}

func (r report) worst() account.Weight {
	worst := account.Remark
	if len(r.Errors) > 0 {
		worst = account.Doubt
	}
	for _, p := range r.Partitions {
		for _, f := range p.Findings {
			worst = max(worst, f.Kind.Explain().Weight)
		}
	}
	return worst
}

func (r report) writeJSON(w io.Writer) error { return cli.WriteJSON(w, r) }
