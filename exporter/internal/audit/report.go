package audit

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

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

// A Result is the first word of a table's headline.
type Result string

// The results.
const (
	Well       Result = "well"
	AtFault    Result = "at_fault"
	CannotTell Result = "cannot_tell"
)

// ResultOf takes an exit code.
func ResultOf(code int) Result {
	switch code {
	case 0:
		return Well
	case exitUnknown:
		return CannotTell
	}
	return AtFault
}

// A report is the audit's JSON output.
type report struct {
	Table      string            `json:"table"`
	Result     Result            `json:"result"`
	Headline   string            `json:"headline"`
	Deep       bool              `json:"deep"`
	Offsets    account.Classes   `json:"offsets"`
	Partitions []partitionReport `json:"partitions"`
	// Findings are those of no single partition.
	Findings []Finding `json:"findings,omitempty"`
	Errors   []string  `json:"errors,omitempty"`
}

type partitionReport struct {
	Partition int `json:"partition"`
	offsets.Range
	Offsets  account.Classes `json:"offsets"`
	Findings []Finding       `json:"findings"`
}

// A Finding is one of the account's, as people are told it.
type Finding struct {
	account.Finding
	// Partition is nil for a finding about the whole table.
	Partition *int   `json:"-"`
	Summary   string `json:"summary"`
	NextStep  string `json:"next_step,omitempty"`
	// Accept is the entry of accepted_losses that would settle it.
	Accept string `json:"accept,omitempty"`
	// Accepted means that a person has settled it, by that entry or by a flag.
	Accepted bool `json:"accepted,omitempty"`
}

// Weight is that of a remark once the finding has been accepted.
func (f Finding) Weight() account.Weight {
	if f.Accepted {
		return account.Remark
	}
	return f.Kind.Explain().Weight
}

// ExitCode is that of an audit whose worst finding this is.
func (f Finding) ExitCode() int { return exitCodes[f.Weight()] }

func worstFirst(a, b Finding) int { return cmp.Compare(b.Weight(), a.Weight()) }

// tell takes the findings of a partition, or with nil those of the whole table.
func (a *auditor) tell(partition *int, found []account.Finding) []Finding {
	var accepted offsets.Set
	if partition != nil {
		accepted = a.acceptedIn(*partition)
	}
	findings := []Finding{}
	for _, f := range found {
		told := Finding{Finding: f, Partition: partition, Summary: f.Kind.Explain().Summary}
		told.Accepted = f.IsAcceptedBy(accepted) || (a.AcceptsConfigDrops && f.Kind.MayBeByConfig())
		if !told.Accepted {
			told.NextStep = f.Kind.NextStep(a.Table, a.Pinot.Address())
		}
		if r := f.ToAccept(); !told.Accepted && partition != nil && r.Size() > 0 {
			told.Accept = fmt.Sprintf("{table: %s, partition: %d, offsets: %s}", strconv.Quote(a.Table), *partition, r.Words())
		}
		findings = append(findings, told)
	}
	slices.SortStableFunc(findings, worstFirst)
	return findings
}

func (a *auditor) acceptedIn(id int) offsets.Set {
	var accepted []offsets.Range
	for _, loss := range a.Accepted.For(a.Table, id) {
		accepted = append(accepted, offsets.Range{From: loss.First, To: loss.Last + 1})
	}
	return offsets.NewSet(accepted...)
}

func (a *auditor) newPartitionReport(id int, result account.Result) partitionReport {
	return partitionReport{Partition: id, Range: result.Range, Offsets: result.Classes, Findings: a.tell(&id, result.Findings)}
}

func newReport(o Options, partitions []partitionReport, ofTable []Finding, failures []string) report {
	r := report{Table: o.Table, Deep: o.Deep, Partitions: append([]partitionReport{}, partitions...), Findings: ofTable, Errors: failures}
	for _, p := range partitions {
		r.Offsets.Add(p.Offsets)
	}
	r.Result = ResultOf(exitCodes[r.worst()])
	r.Headline = r.headline(o)
	return r
}

func (r report) allFindings() []Finding {
	var all []Finding
	for _, p := range r.Partitions {
		all = append(all, p.Findings...)
	}
	all = append(all, r.Findings...)
	slices.SortStableFunc(all, worstFirst)
	return all
}

func (r report) worst() account.Weight {
	worst := account.Remark
	if len(r.Errors) > 0 {
		worst = account.Doubt
	}
	if all := r.allFindings(); len(all) > 0 {
		worst = max(worst, all[0].Weight())
	}
	return worst
}

func (r report) writeJSON(w io.Writer) error { return cli.WriteJSON(w, r) }
