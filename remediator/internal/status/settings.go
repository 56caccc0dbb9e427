package status

import (
	"fmt"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/policy"
)

// An Off is a part of Pinot Guard that is not in use, and what that costs.
type Off struct {
	Name string `json:"name"`
	Cost string `json:"cost"`
}

// Excluded is the refusal for a table that the filters leave out.
var Excluded = policy.Objection{
	Refusal: policy.TableExcluded,
	Detail:  "The remediator's table filters leave this table out. Change --pinot.table-include or --pinot.table-exclude to have it repaired.",
}

// KeptInDryRun says that the config keeps some tables in dry run, and how to end that.
func KeptInDryRun(tables string) string {
	return "The config keeps " + tables + " in dry run. Set dry_run: false there to allow repairs."
}

// Ignored has a sentence for each setting that does nothing.
func (s Status) Ignored() []string {
	var sentences []string
	for _, unmatched := range s.Unmatched {
		sentences = append(sentences, unmatched.Detail)
	}
	for _, override := range s.IgnoredOverrides {
		sentences = append(sentences, "The override "+override+".")
	}
	return sentences
}

// SomeIgnored is Ignored for a terminal.
func (s Status) SomeIgnored() []string {
	const mostTold = 10
	sentences := s.Ignored()
	if more := len(sentences) - mostTold; more > 0 {
		return append(sentences[:mostTold], fmt.Sprintf("pinot-remediator status --output=json lists the others (%d).", more))
	}
	return sentences
}

// ClosedGates names the flags that are missing, if any.
func ClosedGates(autoRemediate, dryRun bool) string {
	var missing []string
	if !autoRemediate {
		missing = append(missing, "--auto-remediate")
	}
	if dryRun {
		missing = append(missing, "--no-dry-run")
	}
	return strings.Join(missing, " and ")
}
