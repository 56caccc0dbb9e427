package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// An Action is one remedy, aimed at one partition.
type Action struct {
	Remedy    config.Remedy `json:"remedy"`
	Cause     health.Cause  `json:"cause,omitempty"` // empty if a person restarts a healthy partition
	Partition int           `json:"partition"`
	Segment   string        `json:"segment,omitempty"`
	Server    string        `json:"server,omitempty"` // of a reset

	// A skip moves all of Partitions, whose newest segments are Segments. Each is at least Lag records behind.
	Partitions []int    `json:"partitions,omitempty"`
	Segments   []string `json:"segments,omitempty"`
	Lag        int64    `json:"lag,omitempty"`
}

func (a Action) aims(partition int) bool {
	return a.Partition == partition || slices.Contains(a.Partitions, partition)
}

func (a Action) String() string {
	if len(a.Partitions) > 1 {
		return fmt.Sprintf("%s for partitions %s", a.Remedy, strings.ReplaceAll(strings.Trim(fmt.Sprint(a.Partitions), "[]"), " ", ", "))
	}
	if a.Server != "" {
		return fmt.Sprintf("%s of %s on %s", a.Remedy, a.Segment, a.Server)
	}
	return fmt.Sprintf("%s for partition %d", a.Remedy, a.Partition)
}

// Segment names change as time and repairs go on, so they do not count here.
func (a Action) same(b Action) bool {
	return a.Remedy == b.Remedy && a.Server == b.Server && (a.Partition == b.Partition || a.Remedy == config.PauseResume)
}

// Calls returns what the action sends, in order. comment is for a pause or a skip.
func (a Action) Calls(table, comment string) []pinot.Change {
	switch a.Remedy {
	case config.Reset:
		return []pinot.Change{pinot.ResetReplica(table, a.Segment, a.Server)}
	case config.ForceCommit:
		return []pinot.Change{pinot.ForceCommit(table, a.Segment)}
	case config.Validate:
		return []pinot.Change{pinot.RunValidation(table, a.Cause == health.PauselessCommitStuck)}
	case config.Resume:
		return []pinot.Change{pinot.ResumeTable(table)}
	case config.PauseResume:
		return []pinot.Change{pinot.PauseTable(table, comment), pinot.ResumeTable(table)}
	case config.FillPartition:
		return []pinot.Change{pinot.ResumeFromSmallest(table)}
	case config.Skip: // the threshold allows for catching up meanwhile, and spares other partitions that happen to commit
		return []pinot.Change{pinot.AutoResetOn(table, a.Lag/2, comment), pinot.ForceCommit(table, a.Segments...), pinot.AutoResetOff(table)}
	}
	return nil
}

// validates reports whether the action makes Pinot run its validation, which works on the whole table. Every resume does.
func (a Action) validates() bool {
	return a.Remedy != config.Reset && a.Remedy != config.ForceCommit && a.Remedy != config.Skip
}

// commits reports whether the action makes consumers commit.
func (a Action) commits() bool {
	return a.Remedy == config.ForceCommit || a.Remedy == config.PauseResume || a.Remedy == config.Skip
}
