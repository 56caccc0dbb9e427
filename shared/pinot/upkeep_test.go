package pinot

import (
	"encoding/json"
	"testing"
	"time"
)

func TestRetention(t *testing.T) {
	for setting, want := range map[retentionJSON]time.Duration{
		{"DAYS", "7"}:           7 * 24 * time.Hour,
		{"hours", "${KEEP:36}"}: 36 * time.Hour,
		{"", ""}:                0,
		{"WEEKS", "1"}:          0,
		{"DAYS", "-1"}:          0,
		{"DAYS", "99999999999"}: 0,
	} {
		if have := setting.period(); have != want {
			t.Errorf("%v: want %s, have %s", setting, want, have)
		}
	}
}

func TestTasksThatRewriteSegments(t *testing.T) {
	for text, want := range map[string]bool{
		`null`: false,
		`{"taskTypeConfigsMap": {"RealtimeToOfflineSegmentsTask": {"bucketTimePeriod": "1d"}}}`: false,
		`{"taskTypeConfigsMap": {"UpsertCompactionTask": {"schedule": "0 0 * ? * *"}}}`:         true,
	} {
		var tasks tasksJSON
		if err := json.Unmarshal([]byte(text), &tasks); err != nil || tasks.rewriteSegments() != want {
			t.Errorf("%s: want %v (%v)", text, want, err)
		}
	}
}
