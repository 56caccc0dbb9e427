package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A noteName names a setting that will cost records some day.
type noteName string

const (
	jumpsToEnd         noteName = "expired_offset_jumps_to_end"
	topicConfigHidden  noteName = "topic_config_unreadable"
	flushNearRetention noteName = "flush_time_near_retention"
)

// A note changes no status and no exit code.
type note struct {
	Note    noteName `json:"note"`
	Topic   string   `json:"topic"`
	Summary string   `json:"summary"`
	Fix     string   `json:"fix"`
}

func notesOn(o health.Observation) []note {
	var notes []note
	for index, s := range o.Config.Streams {
		if !s.IsKafka() {
			continue
		}
		if !s.ResetsToEarliest && !repeatsChangeValues(o.Config) {
			notes = append(notes, note{
				Note:    jumpsToEnd,
				Topic:   s.Topic,
				Summary: "if retention overtakes a consumer, it jumps to the end of the log, past the records that Kafka still has",
				Fix: `Add "auto.offset.reset": "earliest" to the stream's settings, with no prefix. ` +
					"The key that starts with stream.kafka does not reach Kafka's client. It applies from each partition's next segment. " +
					"Its cost: if Kafka ever loses its newest records, a consumer may read the whole topic again.",
			})
		}
		if index < len(o.Topics) && o.Topics[index].ConfigIsHidden() {
			notes = append(notes, note{
				Note:    topicConfigHidden,
				Topic:   s.Topic,
				Summary: "the topic's config cannot be read, so nothing warns before retention takes its records, and served rows are not replayed automatically",
				Fix:     "Give the Kafka login DescribeConfigs on the topic.",
			})
		}
		if index < len(o.Topics) && isNear(s.FlushTime, o.Topics[index].Retention) {
			notes = append(notes, note{
				Note:  flushNearRetention,
				Topic: s.Topic,
				Summary: fmt.Sprintf("rows may stay in memory for %s, and Kafka keeps their records for %s, so a restart may be unable to read them again",
					cli.Short(s.FlushTime), cli.Short(o.Topics[index].Retention)),
				Fix: fmt.Sprintf("Raise the topic's retention.ms to at least %d.", safeRetention(s.FlushTime).Milliseconds()),
			})
		}
	}
	return notes
}

// helpsNow says whether the text has a note. The JSON has all.
// Pinot's own default earns jumpsToEnd, so it would be there for nearly every table. And it cures no incident, as it applies from the next segment.
func (r report) helpsNow(t tableReport, n note) bool {
	if n.Note != jumpsToEnd {
		return true
	}
	allConsume := !slices.ContainsFunc(r.Tables, func(t tableReport) bool { return t.onConsumption().code != 0 })
	hasJumped := slices.ContainsFunc(t.Records, func(f recordFinding) bool { return f.Cause == account.Jump })
	return allConsume && (hasJumped || r.tablesAreNamed)
}

// An offset beyond the end of the log, as after Kafka has lost its tail, then makes the consumer read the whole topic again.
// On these tables that would count each record twice.
func repeatsChangeValues(config pinot.TableConfig) bool { return config.OrderSensitive }

// safeRetention keeps a segment's first record clear of PinotRetentionAtRisk, which may warn at half of the retention.
func safeRetention(flushTime time.Duration) time.Duration { return 3 * flushTime }

func isNear(flushTime, retention time.Duration) bool {
	return retention > 0 && retention <= 2*flushTime
}
