package check

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pinot-guard/pinot-guard/exporter/internal/audit"
	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/policy"
)

const (
	// An account reads a table's history, so a check of all tables starts none after this time.
	accountsStartWithin = 10 * time.Second
	// Where many tables have used up the window already, most will go without an account anyway.
	manyTables, accountsOfManyStartWithin = 100, 3 * time.Second

	accountTimeout = time.Minute
	accountsAtOnce = 4
	// mostRecordFindings is how many of one table are written. The JSON has all.
	mostRecordFindings = 10
)

// An omission is a reason why some of a table's records were not accounted for, with its way out.
type omission struct {
	Unaccounted string `json:"unaccounted,omitempty"`
	WayOut      string `json:"unaccounted_next_step,omitempty"`
}

var (
	noTime      = omission{"there was no time to account for the records", "Name the tables, or give the pattern '*', to have that done however long it takes."}
	isDisabled  = omission{"the table is disabled, so its records cannot be counted", "Enable it, or leave it out with --pinot.table-exclude."}
	isNotKafka  = omission{"only the records of a table that reads Kafka can be counted", "Compare its rows with the producer's own count."}
	wasNotShown = omission{"the table could not be read, so its records were not counted", "Mend that, and check again."}
)

func omissionOf(c policy.Case) omission {
	switch {
	case c.Failure != "":
		return wasNotShown
	case c.Pause.Disabled:
		return isDisabled
	case !audit.CanAccountFor(c.Config):
		return isNotKafka
	}
	return omission{}
}

type recordFinding struct {
	// Partition is nil for a finding about the whole table.
	Partition *int         `json:"partition,omitempty"`
	Cause     account.Kind `json:"cause"`
	Summary   string       `json:"summary"`
	Evidence  string       `json:"evidence,omitempty"`
	NextStep  string       `json:"next_step,omitempty"`
	Accept    string       `json:"accept,omitempty"`
	Accepted  bool         `json:"accepted,omitempty"`
}

func (r report) addAccounts(ctx context.Context, o Options, windowEnd time.Time, oneDone func()) {
	lastStart := time.Now().Add(accountsStartWithin)
	if len(r.Tables) > manyTables && time.Now().After(windowEnd) {
		lastStart = time.Now().Add(accountsOfManyStartWithin)
	}
	var accounts errgroup.Group
	accounts.SetLimit(accountsAtOnce)
	for i := range r.Tables {
		t := &r.Tables[i]
		switch {
		case t.cannotBeAccounted != omission{}:
			t.omission = t.cannotBeAccounted
		case len(o.Tables) == 0 && time.Now().After(lastStart):
			t.omission = noTime
		default:
			accounts.Go(func() error {
				ctx, cancel := context.WithTimeout(ctx, accountTimeout)
				defer cancel()
				defer oneDone()
				t.addAccount(audit.Once(ctx, *o.Account, audit.Options{Table: t.Table, Scope: o.Scope, HasKnownFault: t.onConsumption().code != 0}))
				return nil
			})
		}
	}
	_ = accounts.Wait() // a failure is part of its table's report
}

func (t *tableReport) addAccount(findings []audit.Finding, failures []string) {
	if len(failures) > 0 {
		t.omission = omission{failures[0], "Mend that. If it only takes too long, run " + command.Audit(t.Table, t.controller, command.Kafka) + "."}
	}
	t.findings = findings
	for _, f := range findings {
		t.Records = append(t.Records, recordFinding{
			Partition: f.Partition,
			Cause:     f.Kind,
			Summary:   f.Summary,
			Evidence:  evidenceOf(f.Finding),
			NextStep:  f.NextStep,
			Accept:    f.Accept,
			Accepted:  f.Accepted,
		})
	}
}

func evidenceOf(f account.Finding) string {
	var parts []string
	switch c := f.Classes; {
	case f.Kind.IsOfCopies():
	case len(f.Rows) > 0:
		parts = append(parts, fmt.Sprintf("the replicas of %s hold from %d to %d rows", f.Segment, slices.Min(f.Rows), slices.Max(f.Rows)))
	case c.MissingRecoverable+c.MissingExpired > 0:
		parts = append(parts, fmt.Sprintf("offsets %s, of which Kafka still has %d, and has deleted %d", f.Words(), c.MissingRecoverable, c.MissingExpired))
	case f.Offsets() > 0:
		parts = append(parts, fmt.Sprintf("%d of the offsets %s", f.Offsets(), f.Words()))
	case f.Size() > 0:
		parts = append(parts, f.Phrase())
	}
	if f.Kind == account.Unreachable {
		parts = append(parts, "the first is "+f.Segment)
	}
	if f.Evidence != "" {
		parts = append(parts, f.Evidence)
	}
	return strings.Join(parts, "; ")
}

// worstRecords is empty if no finding stands against the table.
func (t tableReport) worstRecords() string {
	if len(t.findings) == 0 || t.findings[0].ExitCode() == 0 {
		return ""
	}
	return string(t.findings[0].Kind)
}

// writeRecords gives each fault, and each kind of doubt once. That of no Kafka access is left to writeOmissions.
func (t tableReport) writeRecords(w io.Writer) {
	written := 0
	doubts := map[account.Kind]bool{account.NoKafkaAccess: true}
	for _, f := range t.findings {
		if f.Weight() == account.Remark || doubts[f.Kind] {
			continue
		}
		if written == mostRecordFindings {
			fmt.Fprintf(w, "\n%s has more such findings, which %s lists.\n", oneLine(t.Table), oneLine(command.Audit(t.Table, t.controller)))
			return
		}
		written++
		doubts[f.Kind] = f.Weight() == account.Doubt && f.Accept == ""
		subject := t.Table
		if f.Partition != nil {
			subject += fmt.Sprint(", partition ", *f.Partition)
		}
		finding{Summary: f.Summary, Evidence: evidenceOf(f.Finding), NextStep: f.NextStep}.write(w, subject)
		f.WriteAccept(w)
	}
}

// writeOmissions gives each reason once, with the tables that have it.
func (r report) writeOmissions(w io.Writer) {
	var omissions grouped[omission]
	for _, t := range r.Tables {
		if t.Unaccounted != "" {
			omissions.add(t.omission, t.Table)
		}
		for _, f := range t.Records {
			if f.Cause == account.NoKafkaAccess {
				omissions.add(omission{f.Summary, f.NextStep}, t.Table)
			}
		}
	}
	for o, tables := range omissions.all {
		fmt.Fprintf(w, "\nNot every record of %s is accounted for: %s.\n  Next:     %s\n", tables, oneLine(o.Unaccounted), oneLine(o.WayOut))
	}
}
