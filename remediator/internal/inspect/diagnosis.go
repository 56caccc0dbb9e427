package inspect

import (
	"fmt"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/untrusted"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// Diagnose puts a look in a few lines. The cause is empty if nothing is stalled and, for a complaint of lag, nothing is far behind.
func Diagnose(look *facts.Look, symptom policy.Symptom) (health.Cause, []string) {
	if symptom == policy.Copies {
		if look.CopyReport == nil || len(look.CopyReport.Faults) == 0 {
			return "", nil
		}
		return health.FaultyCopies, copyLines(look)
	}
	v := look.Verdict
	if v.Status == health.StalledCommit {
		return v.Cause, faultLines(v)
	}
	if symptom == policy.Lag {
		if lines := lagLines(look); len(lines) > 0 {
			return health.Lagging, lines
		}
	}
	return "", faultLines(v)
}

func faultLines(v health.Table) []string {
	var lines []string
	for _, p := range v.Partitions {
		if p.Status == health.StalledCommit || p.Status == health.Unknown || p.Status == health.DroppingRecords {
			lines = append(lines, faultLine(p))
		}
	}
	return abridged(lines)
}

func lagLines(look *facts.Look) []string {
	var lines []string
	for _, p := range policy.Behind(look, &policy.Request{}) {
		lines = append(lines, lagLine(p))
	}
	return abridged(lines)
}

// CauseOf takes a partition that is stalled or far behind.
func CauseOf(p health.Partition) health.Cause {
	if p.Status == health.StalledCommit {
		return p.Cause
	}
	return health.Lagging
}

// Describe has a line for each of some partitions that are stalled or far behind.
func Describe(partitions []health.Partition) []string {
	var lines []string
	for _, p := range partitions {
		if p.Status == health.StalledCommit {
			lines = append(lines, faultLine(p))
		} else {
			lines = append(lines, lagLine(p))
		}
	}
	return abridged(lines)
}

func faultLine(p health.Partition) string {
	line := fmt.Sprintf("Partition %d, %s%s: %s.", p.ID, p.Cause, p.Reason, p.Explain().Summary)
	if p.Evidence != "" {
		line += " " + p.Evidence + "."
	}
	if p.Clue.HasException() {
		line += fmt.Sprintf(" Pinot's exception: %s. %s", p.Clue.Exception, untrusted.Quote(p.Clue.Exception.Whole()))
	}
	if passage := p.Clue.Exception.Passage(); passage.Patch != "" {
		line += " This JSON Patch of the table's config gets past it: " + strings.Join(strings.Fields(passage.Patch), " ")
	}
	if p.Clue.Search != "" {
		line += " " + p.Clue.Search
	}
	return line
}

func lagLine(p health.Partition) string {
	pace := "is not catching up"
	if left, ok := p.CatchUp(); ok {
		pace = "would catch up in about " + cli.Short(left.Round(time.Second))
	}
	return fmt.Sprintf("Partition %d is %d records behind, and %s.", p.ID, *p.Lag, pace)
}

func abridged(lines []string) []string {
	const most = 10
	if len(lines) > most {
		return append(lines[:most], fmt.Sprintf("And %d more.", len(lines)-most))
	}
	return lines
}
