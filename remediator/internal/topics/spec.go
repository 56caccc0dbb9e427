package topics

import (
	"fmt"
	"strconv"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/stream"
)

const (
	// Copies keep their timestamps, so they may already be as old as the source's retention when they arrive.
	extraRetention = 7 * 24 * time.Hour
	// Kafka limits a record's size once it is compressed, and our writer before, so the source's limit is not enough.
	leastMessageBytes = 8 << 20
	// originBytes leaves room for the origin header, beside the largest record of the source.
	originBytes = 1 << 10
)

// A Spec is a topic that is to be made.
type Spec struct {
	Name       string          `json:"name"`
	Partitions int             `json:"partitions"`
	Replicas   int             `json:"replicas"`
	Config     stream.Settings `json:"config"`
}

// BackfillSpec returns the topic that can take the gaps of a source.
func BackfillSpec(name string, source stream.Description) *Spec {
	return &Spec{Name: name, Partitions: 1, Replicas: source.Replicas, Config: stream.Settings{
		"cleanup.policy":         "delete",
		"message.timestamp.type": "CreateTime",
		"retention.bytes":        "-1",
		"retention.ms":           backfillRetention(source),
		"max.message.bytes":      strconv.FormatInt(max(source.MaxMessageBytes()+originBytes, leastMessageBytes), 10),
	}}
}

func backfillRetention(source stream.Description) string {
	if source.Retention() == 0 {
		return "-1"
	}
	return strconv.FormatInt((source.Retention() + extraRetention).Milliseconds(), 10)
}

// FitForCopies says why no copy may be written to a topic.
func FitForCopies(target stream.Description) error {
	switch {
	case target.Cleanup() == stream.Compacted:
		return fmt.Errorf("topic %s is compacted, which could drop records before Pinot has them: set its cleanup.policy to delete", target.Name)
	case target.StampsRecords():
		return fmt.Errorf("topic %s would replace the records' timestamps: set its message.timestamp.type to CreateTime", target.Name)
	}
	return nil
}

// FitForGapsOf is asked before a gap is made. A copy that is under way goes on, as stopping it would lose more.
func FitForGapsOf(source, target stream.Description) error {
	sourceKeepsLonger := source.Retention() == 0 || target.Retention() < source.Retention()
	expiresSooner := target.Retention() > 0 && sourceKeepsLonger
	if target.ExpiresBySize() || expiresSooner {
		return fmt.Errorf("topic %s could drop copies, which keep their timestamps, before Pinot has them: set its retention.bytes to -1 and its retention.ms to %s",
			target.Name, backfillRetention(source))
	}
	return FitForCopies(target)
}
