//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// signs come before a false alarm, and explain it.
var signs = []string{
	"ALERTS{" + notHeartbeat + "}",
	"pinot_partition_faulty_segments",
	"pinot_partition_diverged_rows",
	"pinot_partition_missing_offsets",
	"pinot_partition_finding_offsets",
	"pinot_partition_dropped_ratio",
	"pinot_table_account_success == 0",
	`pinot_table_status{status!="HEALTHY"}`,
	"pinot_table_unknown",
}

// withValues makes a query give each value as a label.
func withValues(query string) string {
	return fmt.Sprintf(`count_values without (cluster, instance, job) ("value", %s)`, query)
}

// logSigns logs each series of the signs when it comes, changes and goes, until the test ends.
func (q *quietRun) logSigns() {
	var logging sync.WaitGroup
	q.Cleanup(logging.Wait)
	logging.Go(func() {
		shown := map[string][]string{}
		for tick := time.Tick(5 * time.Second); q.Context().Err() == nil; <-tick {
			for _, sign := range signs {
				shown[sign] = q.logChanges(sign, shown[sign])
			}
		}
	})
}

func (q *quietRun) logChanges(sign string, before []string) (now []string) {
	series, err := q.guard.Series(q.Context(), withValues(sign))
	if err != nil {
		if q.Context().Err() == nil {
			q.say("%s could not be read: %v", sign, err)
		}
		return before
	}
	for _, labels := range series {
		text := labelText(labels)
		now = append(now, text)
		if slices.Contains(before, text) {
			continue
		}
		q.say("+ %s: %s", sign, text)
		if labels["alertstate"] == "firing" {
			q.logWords(labels["alertname"], labels["table"])
		}
	}
	for _, text := range before {
		if !slices.Contains(now, text) {
			q.say("- %s: %s", sign, text)
		}
	}
	return now
}

func (q *quietRun) logWords(name, table string) {
	alerts, _ := q.guard.Firing(q.Context(), name, table) // the series has been logged
	for _, alert := range alerts {
		q.say("%s says: %s\n%s", name, alert.Annotations["description"], alert.Annotations["cause"])
	}
}

func labelText(labels map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, name+"="+labels[name])
	}
	return strings.Join(pairs, " ")
}
