package headline

import (
	"cmp"
	"fmt"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
)

const (
	// heartbeatPatience lets two go missing. The shipped route sends one at least every 15 s.
	heartbeatPatience = 45 * time.Second
	// Prometheus sends an alert that has not changed every 60 to 75 s, and Alertmanager takes up to 15 s more.
	renewalPatience = 2 * time.Minute

	checkTheRoute  = "Check Prometheus, Alertmanager, its key, and that no silence covers PinotGuardHeartbeat. " + updateTheRoute
	updateTheRoute = "If Alertmanager's config is from an earlier release, add the heartbeat's own route from alerts/alertmanager.yml."
)

// heartbeatDoubt says why the heartbeat does not prove the chain. isCurrent means that its findings are still of the present.
func heartbeatDoubt(h status.Heartbeat, now time.Time) (_ points, isCurrent bool) {
	doubt := func(text, next string) points { return points{{Topic: Heartbeat, Text: text, Next: next}} }
	silence := now.Sub(cmp.Or(h.Last, h.Listening))
	hasCome := !h.Last.IsZero()
	switch {
	case hasCome && h.Renewed.IsZero():
		return doubt("the alert rules are from an earlier release", "Their heartbeat says nothing of the exporter. Load this release's alerts/rules.yml. "+updateTheRoute), false
	case silence > heartbeatPatience:
		return doubt("no heartbeat has come for "+cli.Short(silence), checkTheRoute), false
	case !hasCome:
		return doubt("no heartbeat has come yet", "The remediator has only just started."), false
	case len(h.Clusters) > 1:
		several := doubt("heartbeats have come from several clusters", "Give each its own cluster label, and start the remediator with --cluster.")
		several[0].Examples = h.Clusters
		return several, false
	case now.Sub(h.Renewed) > renewalPatience:
		return doubt("Prometheus has not renewed the heartbeat for "+cli.Short(now.Sub(h.Renewed)), "Alertmanager only repeats an old one. Check Prometheus."), false
	case h.Previous.IsZero():
		return doubt("only one heartbeat has come yet", "The next is due within 15 s."), true
	case h.Last.Sub(h.Previous) > heartbeatPatience:
		return doubt("the last two heartbeats came "+cli.Short(h.Last.Sub(h.Previous))+" apart", "One is due every 15 s. "+updateTheRoute), true
	}
	return nil, true
}

func pinotDoubt(v status.PinotView) points {
	doubt := func(text, next string) points { return points{{Topic: Pinot, Text: text, Next: next}} }
	switch {
	case v.Overdue:
		return doubt("Pinot's answer is overdue", "The controller may hang. Check it.")
	case v.IsSilent():
		return doubt("Pinot does not answer", "Check the controller, and the way to it.")
	case !v.Reachable:
		return doubt("Pinot has not answered yet", "If this lasts, check the controller.")
	case v.Failure != "":
		return doubt("Pinot's list of tables is incomplete", "Check that the login may read every database.")
	case v.Tables == 0:
		return doubt("no table is guarded", "Check the table filters.")
	}
	return nil
}

func coverageDoubt(v status.PinotView, seen status.Heartbeat) (list points) {
	n := seen.Finding(Watched).Count
	list.addIf(n < v.Tables, Point{
		Topic: Coverage,
		Text:  fmt.Sprintf("the exporter is known to watch only %d of %s", n, cli.Count(v.Tables, "table")),
		Next:  "A new table shows within a few minutes. If this lasts, give both programs the same table filters, and look for errors in Prometheus's rules.",
	})
	return list
}
