package headline

import (
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
)

type points []Point

// count adds a point about some things, if there are any.
func (list *points) count(n int, one, many string, p Point) {
	if n > 0 {
		p.Text = counted(n, one, many)
		*list = append(*list, p)
	}
}

func (list *points) addIf(applies bool, p Point) {
	if applies {
		*list = append(*list, p)
	}
}

func countOf[T any](items []T, passes func(T) bool) (n int) {
	for _, item := range items {
		if passes(item) {
			n++
		}
	}
	return n
}

func incidentFaults(s status.Status) (list points) {
	list.count(len(s.Open), "incident is open", "incidents are open", Point{Topic: Incidents, Mild: true})
	list.count(countOf(s.Open, s.NeedsPerson), "incident needs a person", "incidents need a person", Point{Topic: NeedsPerson})
	return list
}

func recordFaults(s status.Status, gaps []ledger.Report) (list points) {
	isCopied := func(g ledger.Report) bool { return g.IsOpen() && !g.StandsStill() }
	list.count(len(s.Shortfalls), "table has lost rows", "tables have lost rows", Point{Topic: LostRows})
	list.count(countOf(gaps, ledger.Report.NeedsPerson), "gap needs a person", "gaps need a person", Point{Topic: Gaps})
	list.count(countOf(gaps, ledger.Report.StandsStill), "gap's backfill stands still", "gaps' backfills stand still", Point{Topic: Gaps})
	list.count(countOf(gaps, isCopied), "gap is being backfilled", "gaps are being backfilled", Point{Topic: Gaps, Mild: true})
	return list
}

// alertFaults joins the alerts that were sent to those that the heartbeat tells of. Either may know of some that the other does not.
func alertFaults(heard status.Heard, seen status.Heartbeat) (list points) {
	told := seen.Finding(string(Alerts))
	names := slices.Clone(told.Examples)
	for _, alert := range heard.Alerts {
		names = append(names, alert.Words())
	}
	slices.Sort(names)
	names = slices.Compact(names)
	n := max(len(names), told.Count)
	list.count(n, "alert is firing", "alerts are firing", Point{Topic: Alerts, Examples: examples(names, n)})
	list.addIf(heard.MoreAlerts, Point{Topic: Alerts, Text: "more alerts have fired than can be listed", Next: "Alertmanager has them all."})
	return list
}

// ownFaults would keep the next stall from being repaired. A dry run is none, as it is how the remediator was meant to run.
func ownFaults(s status.Status) (list points) {
	list.addIf(s.RestartsStopped != nil, Point{Topic: Brakes, Text: "a server did not come back from its restart"})
	list.addIf(!s.JournalWritable, Point{Topic: Journal, Text: "alerts cannot be recorded"})
	list.addIf(s.Storm.Phase == policy.StormOn, Point{Topic: Brakes, Text: "the storm brake stops repairs"})
	list.count(len(s.Holds), "hold stops repairs", "holds stop repairs", Point{Topic: Brakes, Mild: true})
	list.count(len(s.Ignored()), "setting does nothing", "settings do nothing", Point{Topic: Settings, Mild: true})
	return list
}
