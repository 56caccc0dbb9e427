package notice

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

const (
	// Slack refuses a message of more than 50 blocks. This leaves room for the headline, the counts and the link.
	mostSections = 44
	// mostAccounts is how many tables of a kind that needs a person have their advice given in full.
	mostAccounts = 3
	// fewNames is how many tables are named of a kind that needs nothing done for each table.
	fewNames = 20
)

// A kind is news that can be told of many tables at once.
type kind struct {
	urgency urgency
	words   string
}

// waitingKind needs a person once, to look for the storm's cause.
var waitingKind = kind{needsPerson, "Waiting for their repair"}

func kindOf(i journal.Incident) kind {
	k := kind{urgency: urgencyOf(i)}
	switch {
	case endedWithoutUs(i) && i.Recovered:
		k.words = "Recovered, with no proof that the remediator did it"
	case endedWithoutUs(i):
		k.words = "Closed, and not seen to recover"
	case i.Refusal == policy.RowsLost || len(i.Losses) > 0:
		k.words = "Have lost rows or records"
	case i.Result() == journal.Failed:
		k.words = "Could not be repaired"
	case i.Refusal.Queues():
		return waitingKind
	case i.Outcome == journal.Refused:
		k.words = "Refused with " + string(i.Refusal)
	case i.HealedInPart():
		k.words = "Healed in part"
	case i.Outcome == journal.Healed:
		k.words = "Healed"
	case i.Outcome == journal.DryRun:
		k.words = "Would have been repaired (dry run)"
	default:
		k.words = "Not repaired"
	}
	return k
}

// describeMany returns a section for each kind of news, with those that need a person first.
func describeMany(g gathered) (headline string, sections []string, highest urgency) {
	groups := map[kind][]journal.Incident{}
	for _, table := range slices.Sorted(maps.Keys(g.incidents)) {
		i := g.incidents[table]
		groups[kindOf(i)] = append(groups[kindOf(i)], i)
	}
	kinds := slices.SortedFunc(maps.Keys(groups), func(a, b kind) int {
		return cmp.Or(cmp.Compare(b.urgency, a.urgency), cmp.Compare(a.words, b.words))
	})
	told := kinds[:min(len(kinds), mostSections)]
	for _, k := range told {
		sections = append(sections, describeKind(k, groups[k], mostSections/len(told))...)
	}
	if untold := len(kinds) - len(told); untold > 0 {
		sections = append(sections, fmt.Sprintf("pinot-remediator history has %d more kinds of news.", untold))
	}
	headline = "News of " + countTables(len(g.incidents))
	if g.open != nil {
		headline = "Many tables stalled together: news of " + countTables(len(g.incidents))
		sections = append(sections, fmt.Sprintf("Incidents of this storm that are still open: %d. pinot-remediator history has each table's account.", *g.open))
	}
	highest = kinds[0].urgency
	if slices.ContainsFunc(slices.Collect(maps.Values(g.incidents)), func(i journal.Incident) bool { return urgencyOf(i) == needsPerson }) {
		headline += ", which needs a person"
	}
	return headline, sections, highest
}

func countTables(n int) string { return cli.Count(n, "table") }

// describeKind uses at most so many sections. It names every table that needs a person, if they fit.
func describeKind(k kind, incidents []journal.Incident, room int) []string {
	named := incidents
	var accounts []string
	switch {
	case k.urgency == routine:
		named = incidents[:min(len(incidents), fewNames)]
	case k == waitingKind:
		named = incidents[:min(len(incidents), fewNames)]
		latest := slices.MaxFunc(incidents, func(a, b journal.Incident) int { return a.Decided.Compare(b.Decided) })
		accounts = []string{latest.Account()}
	default:
		for _, i := range incidents[:min(len(incidents), mostAccounts)] {
			accounts = append(accounts, i.Table+": "+strings.Join(append([]string{i.Account()}, partitionLines(i)...), "\n"))
		}
	}
	accounts = accounts[:min(len(accounts), room-1)]
	sections := []string{fmt.Sprintf("%s (%s):", k.words, countTables(len(incidents)))}
	listed := 0
	for _, i := range named {
		const roomForTheRest = 30
		name := nameInList(i)
		last := len(sections) - 1
		if len(escaper.Replace(sections[last]+name)) > maxTextLength-roomForTheRest {
			if len(sections)+len(accounts) == room {
				break
			}
			sections = append(sections, "")
			last++
		}
		sections[last] += " " + name + ","
		listed++
	}
	last := len(sections) - 1
	if listed < len(incidents) {
		sections[last] += fmt.Sprintf(" and %d more", len(incidents)-listed)
	}
	sections[last] = strings.TrimSuffix(sections[last], ",") + "."
	return append(sections, accounts...)
}
