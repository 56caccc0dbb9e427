package engine

import (
	"fmt"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// diagnose puts a look in a few lines. The cause is empty if nothing is stalled and, for a complaint of lag, nothing is far behind.
func diagnose(look *observe.Look, symptom policy.Symptom) (health.Cause, []string) {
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
		if p.Status == health.StalledCommit || p.Status == health.Unknown {
			line := fmt.Sprintf("Partition %d, %s%s: %s.", p.ID, p.Cause, p.Reason, p.Explain().Summary)
			if p.Evidence != "" {
				line += " " + p.Evidence + "."
			}
			lines = append(lines, line)
		}
	}
	return abridged(lines)
}

func lagLines(look *observe.Look) []string {
	var lines []string
	for _, p := range (policy.Case{Look: look, Request: &policy.Request{}}).Behind() {
		pace := "is not catching up"
		if left, ok := p.CatchUp(); ok {
			pace = "would catch up in about " + cli.Short(left.Round(time.Second))
		}
		lines = append(lines, fmt.Sprintf("Partition %d is %d records behind, and %s.", p.ID, *p.Lag, pace))
	}
	return abridged(lines)
}

func abridged(lines []string) []string {
	const most = 10
	if len(lines) > most {
		return append(lines[:most], fmt.Sprintf("And %d more partitions.", len(lines)-most))
	}
	return lines
}
