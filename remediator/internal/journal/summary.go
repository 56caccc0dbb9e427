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
	Table     string          `json:"table"`
	Incidents int             `json:"incidents"`
	Outcomes  map[Outcome]int `json:"outcomes"`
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

// Summarise totals incidents by table, those with the most first.
func Summarise(incidents []Incident, now time.Time) []Summary {
	summaries := []Summary{}
	index := map[string]int{}
	for _, i := range incidents {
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
	s.Outcomes[i.Outcome]++
	if i.Refusal != "" {
		s.Refusals[i.Refusal]++
	}
	counts := s.Did
	if i.Rehearsed {
		counts = s.WouldDo
	}
	for n, action := range i.Actions {
		if !slices.ContainsFunc(i.Actions[:n], func(earlier policy.Action) bool { return earlier.Remedy == action.Remedy }) {
			counts[action.Remedy]++
		}
	}
	if i.Notifications > 0 && (i.Outcome == DryRun || i.Outcome == Refused || i.Outcome == Failed) {
		s.Unaided = append(s.Unaided, Stall{i.ID, i.Lasted(now).Round(time.Second).Seconds(), i.Recovered})
	}
}
