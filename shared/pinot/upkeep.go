package pinot

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// The settings of this file say what Pinot does to segments after their commit.

type retentionJSON struct {
	Unit  string `json:"retentionTimeUnit"`
	Value string `json:"retentionTimeValue"`
}

var retentionUnits = map[string]time.Duration{
	"DAYS":         24 * time.Hour,
	"HOURS":        time.Hour,
	"MINUTES":      time.Minute,
	"SECONDS":      time.Second,
	"MILLISECONDS": time.Millisecond,
}

// period is 0 for a setting that Pinot cannot read, as it then deletes nothing.
func (j retentionJSON) period() time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	unit, known := retentionUnits[strings.ToUpper(guess(j.Unit))]
	n, err := strconv.ParseInt(guess(j.Value), 10, 64)
	if !known || err != nil || n < 0 || n > int64(century/unit) {
		return 0
	}
	return time.Duration(n) * unit
}

type tasksJSON struct {
	Types map[string]struct{} `json:"taskTypeConfigsMap"`
}

// RealtimeToOfflineSegmentsTask is not among these: it leaves its sources to retention.
var rewritingTasks = []string{"UpsertCompactionTask", "UpsertCompactMergeTask", "PurgeTask", "MergeRollupTask"}

func (j tasksJSON) rewriteSegments() bool {
	return slices.ContainsFunc(rewritingTasks, func(task string) bool {
		_, configured := j.Types[task]
		return configured
	})
}
