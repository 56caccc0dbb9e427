package journal

import (
	"cmp"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// A Summary totals one table's incidents. After a week of dry run, it is the case for or against going live.
type Summary struct {
	Table string `json:"table"`
	// Live says whether the table may be changed now. The journal does not know that, so Summarise leaves it to its caller.
	Live      bool `json:"live"`
	Incidents int  `json:"incidents"`
	// Outcomes counts the incidents by their Result. FailedRepairs also counts the failures that a later repair made good.
	Outcomes      map[Outcome]int `json:"outcomes"`
	FailedRepairs int             `json:"failed_repairs"`
	// WouldDo counts the incidents in which a dry run chose each remedy, and Did those in which it was taken.
	WouldDo  map[config.Remedy]int  `json:"would_do"`
	Did      map[config.Remedy]int  `json:"did"`
	Refusals map[policy.Refusal]int `json:"refusals"`
	// Unaided has the stalls that the remediator did not end.
	Unaided []Stall `json:"unaided"`
}

// A Stall is how long one incident's stall lasted.
type Stall struct {
	Incident uint64  `json:"incident"`
	Seconds  float64 `json:"seconds"`
	// Over is false if the table has not been seen to recover, so that the stall lasted at least this long.
	Over bool `json:"over"`
}

// Summarise totals incidents by table, those with the most first. It leaves out those of late alerts.
func Summarise(incidents []Incident, now time.Time) []Summary {
	summaries := []Summary{}
	index := map[string]int{}
	for _, i := range incidents {
		if i.EchoOf != 0 {
			continue
		}
		if _, seen := index[i.Table]; !seen {
			index[i.Table] = len(summaries)
			summaries = append(summaries, Summary{
				Table: i.Table, Outcomes: map[Outcome]int{}, Unaided: []Stall{},
				WouldDo: map[config.Remedy]int{}, Did: map[config.Remedy]int{}, Refusals: map[policy.Refusal]int{},
			})
		}
		summaries[index[i.Table]].add(i, now)
	}
	slices.SortFunc(summaries, func(a, b Summary) int { return cmp.Or(b.Incidents-a.Incidents, cmp.Compare(a.Table, b.Table)) })
	return summaries
}

func (s *Summary) add(i Incident, now time.Time) {
	s.Incidents++
	s.Outcomes[i.Result()]++
	did := map[config.Remedy]bool{}
	wouldDo := map[config.Remedy]bool{}
	refusals := map[policy.Refusal]bool{}
	underWay := Attempt{Rehearsed: i.Rehearsed, Actions: i.Actions}
	for _, attempt := range append(slices.Clone(i.Attempts), underWay) {
		if attempt.Outcome == Failed {
			s.FailedRepairs++
		}
		if attempt.Refusal != "" {
			refusals[attempt.Refusal] = true
		}
		remedies := did
		if attempt.Rehearsed {
			remedies = wouldDo
		}
		for _, action := range attempt.Actions {
			remedies[action.Remedy] = true
		}
	}
	countEach(s.Did, did)
	countEach(s.WouldDo, wouldDo)
	countEach(s.Refusals, refusals)
	if i.Notifications > 0 && (i.Outcome == DryRun || i.Outcome == Refused || i.Outcome == Failed) {
		s.Unaided = append(s.Unaided, Stall{i.ID, i.Lasted(now).Round(time.Second).Seconds(), i.Recovered})
	}
}

func countEach[Name comparable](counts map[Name]int, names map[Name]bool) {
	for name := range names {
		counts[name]++
	}
}
