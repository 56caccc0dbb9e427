package check

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pinot-guard/pinot-guard/exporter/internal/audit"
	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/command"
)

const (
	// An account reads a table's history, so a check of all tables starts none after this time.
	accountsStartWithin = 10 * time.Second
	accountTimeout      = time.Minute
	accountsAtOnce      = 4
	// mostRecordFindings is how many of one table are written. The JSON has all.
	mostRecordFindings = 10

	notNamed = "there was no time to account for the records; name a table to have that done"
)

// A recordFinding changes no status and no exit code.
type recordFinding struct {
	Partition int          `json:"partition"`
	Cause     account.Kind `json:"cause"`
	Summary   string       `json:"summary"`
	Evidence  string       `json:"evidence,omitempty"`
	NextStep  string       `json:"next_step,omitempty"`
}

func (f recordFinding) weight() account.Weight { return f.Cause.Explain().Weight }

func (r report) addAccounts(ctx context.Context, sources audit.Sources, tablesAreNamed bool) {
	started := time.Now()
	var accounts errgroup.Group
	accounts.SetLimit(accountsAtOnce)
	for i := range r.Tables {
		t := &r.Tables[i]
		switch {
		case !t.canBeAccounted:
		case !tablesAreNamed && time.Since(started) > accountsStartWithin:
			t.Unaccounted = notNamed
		default:
			accounts.Go(func() error {
				ctx, cancel := context.WithTimeout(ctx, accountTimeout)
				defer cancel()
				t.addAccount(audit.Once(ctx, t.Table, sources))
				return nil
			})
		}
	}
	_ = accounts.Wait() // a failure is part of its table's report
}

func (t *tableReport) addAccount(a audit.Account) {
	if len(a.Failures) > 0 {
		t.Unaccounted = a.Failures[0]
	}
	for _, p := range a.Partitions {
		add := func(kind account.Kind, evidence string) {
			t.Records = append(t.Records, recordFinding{p.ID, kind, kind.Explain().Summary, evidence, kind.NextStep(t.Table, t.controller)})
		}
		for _, m := range p.Missing {
			add(m.Kind, missingWords(m))
		}
		for _, d := range p.Diverged {
			add(account.ReplicasDiverged, fmt.Sprintf("the replicas of %s hold from %d to %d rows", d.Segment, d.Fewest, d.Most))
		}
		if p.Dropped > 0 {
			add(account.RowsDropped, fmt.Sprintf("at least %.1f%% of the consuming segment's records", 100*p.Dropped))
		}
		for _, f := range p.Findings {
			isGivenAbove := f.Kind.Explain().Weight == account.Lack || f.Kind == account.ReplicasDiverged || f.Kind == account.RowsDropped
			isExplained := f.Kind == account.RowsShort && p.Dropped > 0
			if !isGivenAbove && !isExplained {
				add(f.Kind, "offsets "+f.Words())
			}
		}
	}
	slices.SortStableFunc(t.Records, func(a, b recordFinding) int { return cmp.Compare(b.weight(), a.weight()) })
}

func missingWords(m account.Missing) string {
	if m.Unchecked > 0 {
		return fmt.Sprintf("%d of the offsets %s", m.Unchecked, m.Words())
	}
	return fmt.Sprintf("offsets %s, of which Kafka still has %d, and has deleted %d", m.Words(), m.Recoverable, m.Expired)
}

func (t tableReport) worstRecords() string {
	if len(t.Records) == 0 || t.Records[0].weight() <= account.Doubt {
		return ""
	}
	return string(t.Records[0].Cause)
}

func (t tableReport) writeRecords(w io.Writer) {
	for i, f := range t.Records {
		if f.weight() <= account.Doubt {
			return
		}
		if i == mostRecordFindings {
			fmt.Fprintf(w, "\n%s has more such findings, which %s lists.\n", oneLine(t.Table), oneLine(command.Audit(t.Table, t.controller)))
			return
		}
		finding{Summary: f.Summary, Evidence: f.Evidence, NextStep: f.NextStep}.write(w, fmt.Sprintf("%s, partition %d", t.Table, f.Partition))
	}
}

// writeDoubts gives each reason why numbers cannot be compared once, with the tables that have it.
func (r report) writeDoubts(w io.Writer) {
	tables := map[string][]string{}
	for _, t := range r.Tables {
		if t.Unaccounted != "" {
			tables[t.Unaccounted] = append(tables[t.Unaccounted], oneLine(t.Table))
		}
		for _, f := range t.Records {
			if f.weight() <= account.Doubt {
				tables[f.Summary] = append(tables[f.Summary], oneLine(t.Table))
			}
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(tables)) {
		fmt.Fprintf(w, "\nNot every record of %s is accounted for: %s.\n", listSome(slices.Compact(tables[reason])), oneLine(reason))
	}
}
