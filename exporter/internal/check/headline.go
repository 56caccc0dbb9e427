package check

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/pinot-guard/pinot-guard/exporter/internal/audit"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const consumingOnly = ". Only consumption was checked, and not its records"

// codesWorstFirst puts what is known to be wrong before what cannot be told.
var codesWorstFirst = []int{ExitStalled, ExitLag, ExitUnknown, 0}

func byCode(a, b int) int {
	return cmp.Compare(slices.Index(codesWorstFirst, a), slices.Index(codesWorstFirst, b))
}

// A verdict is one thing that a table's headline could say.
type verdict struct {
	code     int
	headline string
}

// judge gives each table its headline, and puts the worst first.
func (r *report) judge(scope audit.Scope, hasKafka bool) {
	for i := range r.Tables {
		t := &r.Tables[i]
		verdicts := []verdict{t.onConsumption()}
		if !r.ConsumingOnly {
			verdicts = append(verdicts, t.onRecords(scope)...)
		}
		worst := slices.MinFunc(verdicts, func(a, b verdict) int { return byCode(a.code, b.code) })
		switch {
		case worst.code != 0:
		case r.ConsumingOnly && hasKafka:
			worst.headline += consumingOnly
		case r.ConsumingOnly:
			worst.headline += consumingOnly + ", nor whether the stream has a new partition"
		default:
			worst.headline += ", and " + verdicts[1].headline
		}
		t.code = worst.code
		t.Result = audit.ResultOf(worst.code)
		t.Headline = worst.headline
	}
	slices.SortStableFunc(r.Tables, func(a, b tableReport) int {
		return cmp.Or(byCode(a.code, b.code), cmp.Compare(rank(a.Status), rank(b.Status)))
	})
}

func (t tableReport) onConsumption() verdict {
	isPausedByPinot := t.PauseReason != "" && t.PauseReason != pinot.ReasonAdministrative
	switch {
	case t.Status == health.Healthy:
		return verdict{0, "it is consuming or idle"}
	case isPausedByPinot && t.Status == health.Paused:
		return verdict{ExitLag, "Pinot has paused it, and resumes once you free space or raise the limit"}
	case t.Status == health.Paused:
		return verdict{0, "a person has stopped it"}
	case t.Status == health.NoConsumingSegments:
		return verdict{ExitStalled, noSegments}
	}
	return verdict{worstFirst[rank(t.Status)].code, t.Summary}
}

func (t tableReport) onRecords(scope audit.Scope) []verdict {
	found := verdict{headline: audit.Headline(t.findings, audit.Options{Scope: audit.Scope{Since: scope.Since}})}
	if len(t.findings) > 0 {
		found.code = t.findings[0].ExitCode()
	}
	if t.Unaccounted != "" {
		return []verdict{{ExitUnknown, t.Unaccounted}, found}
	}
	return []verdict{found}
}

// writeHeadlines gives each headline once, with the tables that have it.
func (r report) writeHeadlines(w io.Writer) {
	var headlines grouped[verdict]
	for _, t := range r.Tables {
		headlines.add(verdict{t.code, t.Headline}, t.Table)
	}
	if len(r.Tables) > 0 {
		fmt.Fprintln(w)
	}
	for v, tables := range headlines.all {
		fmt.Fprintf(w, "%s: %s: %s.\n", tables, audit.ResultOf(v.code).Words(), oneLine(v.headline))
	}
}

// writeNarrowing names the way out that every doubt about records has.
func (r report) writeNarrowing(w io.Writer) {
	doubtsRecords := func(t tableReport) bool { return t.code == ExitUnknown && t.onConsumption().code == 0 }
	if slices.ContainsFunc(r.Tables, doubtsRecords) {
		fmt.Fprintln(w, "\nTo ask only whether the tables are consuming, add --consuming-only.")
	}
}

// A grouped has the tables of which the same thing is to be said, in the order in which the things first came.
type grouped[Thing comparable] struct {
	order  []Thing
	tables map[Thing][]string
}

func (g *grouped[Thing]) add(thing Thing, table string) {
	if g.tables == nil {
		g.tables = map[Thing][]string{}
	}
	if g.tables[thing] == nil {
		g.order = append(g.order, thing)
	}
	g.tables[thing] = append(g.tables[thing], oneLine(table))
}

func (g *grouped[Thing]) all(yield func(thing Thing, tables string) bool) {
	for _, thing := range g.order {
		if !yield(thing, listSome(slices.Compact(g.tables[thing]))) {
			return
		}
	}
}
