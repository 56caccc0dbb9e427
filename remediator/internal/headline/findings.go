package headline

import (
	"fmt"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
)

// The findings that are only notes. Each counts tables.
const (
	Watched = "watched"
	paused  = "paused"
)

// A wording is for one finding of alerts/source/findings.yml. With no many, one is the whole text.
type wording struct {
	finding, one, many, next string
	// command, if set, follows next. It is for the first table that the finding names.
	command func(table, controller string) string
}

func check(table, controller string) string { return command.Check(table, controller) }

func audit(table, controller string) string { return command.Audit(table, controller, command.Kafka) }

func deepAudit(table, controller string) string {
	return command.Audit(table, controller, command.Kafka, command.Deep)
}

// wordings are in the order in which people are told.
var wordings = []wording{
	{"server_down", "server is down", "servers are down", "Its replicas neither consume nor answer until it is started.", nil},
	{"server_hung", "server hangs", "servers hang", "Check its way to the stream, and take a thread dump.", nil},
	{"not_consuming", "table has stopped on some replica", "tables have stopped on some replica", "To see the cause", check},
	{"records_missing", "table lacks records", "tables lack records", "To see which", audit},
	{"records_flawed", "table has dropped or repeated records", "tables have dropped or repeated records", "To see which", audit},
	{"replicas_differ", "table has replicas that differ", "tables have replicas that differ", "To see where", audit},
	{"faulty_segments", "table has faulty segments", "tables have faulty segments", "To see which", audit},
	{string(ExporterBlind), "an exporter is down, or cannot list the tables", "", "Check each exporter's process and log, and that its target in Prometheus has the remediator's cluster label.", nil},
	{"table_unknown", "table cannot be judged", "tables cannot be judged", "To see why", check},
	{"standing_still", "table may be stalled", "tables may be stalled", "A slow commit looks the same at first. To see more", check},
	{"unaccounted", "table has no account of its records", "tables have no account of their records", "The first takes a while. To see why it lasts", audit},
	{"records_unproved", "table may lack records", "tables may lack records", "To check them", deepAudit},
	{"no_kafka_access", "the exporter has no Kafka access", "", "A new partition, or records that expired unread, would go unseen. Start it with --kafka.enabled.", nil},
	{"sight_impaired", "alert says that Pinot Guard is impaired", "alerts say that Pinot Guard is impaired", "See its runbook.", nil},
	{"alert_pending", "alert may be about to fire", "alerts may be about to fire", "Its condition holds, but has not yet lasted long enough.", nil},
}

// findingsOf returns the points of one kind. It leaves the alerts that fire to alertFaults.
func findingsOf(seen status.Heartbeat, kind status.FindingKind, controller string) (list points) {
	all := slices.Clone(wordings)
	for _, f := range seen.Findings {
		hasWords := slices.ContainsFunc(wordings, func(w wording) bool { return w.finding == f.Name })
		if !hasWords && Topic(f.Name) != Alerts { // the rules are a later release's, or a user's own
			all = append(all, wording{finding: f.Name, one: "the alert rules have found " + f.Name})
		}
	}
	for _, w := range all {
		f := seen.Finding(w.finding)
		p := Point{Topic: Topic(f.Name), Text: w.one, Examples: examples(f.Examples, f.Count), Next: w.next}
		if w.many != "" {
			p.Text = counted(f.Count, w.one, w.many)
		}
		if w.command != nil {
			table := "TABLE"
			if len(f.Examples) > 0 {
				table = f.Examples[0]
			}
			p.Next += ": " + w.command(table, controller)
		}
		list.addIf(f.Kind == kind, p)
	}
	return list
}

// examples returns the first few names of a total, and counts the rest.
func examples(names []string, total int) []string {
	const most = 5
	shown := slices.Clone(names[:min(len(names), most)])
	if more := total - len(shown); more > 0 && len(shown) > 0 {
		return append(shown, fmt.Sprintf("and %d more", more))
	}
	return shown
}
