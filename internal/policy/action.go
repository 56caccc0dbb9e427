package policy

import (
	"fmt"
	"slices"
	"strconv"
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
	Server    string        `json:"server,omitempty"` // of a reset, a stand-down or a restart

	// A stand-down has the segment's Sequence. Again means that the replica has stalled again since its last one, and stays out.
	Sequence int  `json:"sequence,omitempty"`
	Again    bool `json:"again,omitempty"`

	// A skip moves all of Partitions, whose newest segments are Segments. Each is at least Lag records behind.
	Partitions []int    `json:"partitions,omitempty"`
	Segments   []string `json:"segments,omitempty"`
	Lag        int64    `json:"lag,omitempty"`

	// A stand-down, a validation or a reopen takes the replicas in Drop OFFLINE. With FromOldest, their partitions then start at the stream's oldest record.
	Drop       []Replica `json:"drop,omitempty"`
	FromOldest bool      `json:"from_oldest,omitempty"`

	// Copies has the finished segments of a reload or an upload. Partition is that of one of them.
	Copies []FaultyCopy `json:"copies,omitempty"`

	// Passage is set for a reset that gets past a bad record. If it has a patch, the table's config is changed first.
	Passage *pinot.Passage `json:"passage,omitempty"`
	// Seals is about how many dropped records the action puts behind a commit. Only a person can accept that.
	Seals int64 `json:"seals,omitempty"`

	// Losses is what the action may lose. Only a person can accept that.
	Losses []Loss `json:"losses,omitempty"`
	// Unproved is what keeps the action from being known to be safe. Only a person can go on without that.
	Unproved []string `json:"unproved,omitempty"`
	// Partial is set if the action replays rows that are being served.
	Partial *Partial `json:"partial,omitempty"`
}

// A Replica is one server's part in a consuming segment.
type Replica struct {
	Segment string       `json:"segment"`
	Server  string       `json:"server"`
	Start   pinot.Offset `json:"start"`
	InError bool         `json:"in_error,omitempty"`
}

func (r Replica) takeOffline() pinot.Change { return pinot.TakeOffline(r.Segment, r.Server, r.Start) }

// dropCalls take the replicas in Drop OFFLINE. A reset of one in ERROR then starts no consumer.
func (a Action) dropCalls(table string) []pinot.Change {
	var calls []pinot.Change
	for _, r := range a.Drop {
		calls = append(calls, r.takeOffline())
		if r.InError {
			calls = append(calls, pinot.EndError(table, r.Segment, r.Server))
		}
	}
	return calls
}

func (a Action) drops(p health.Partition) bool {
	return slices.ContainsFunc(a.Drop, func(r Replica) bool { return r.Segment == p.Segment })
}

func (a Action) readsFromOldest() bool { return a.FromOldest || a.Remedy == config.FillPartition }

// LossOf returns the loss that a person has accepted for a partition.
func (a Action) LossOf(partition int) (Loss, bool) {
	return find(a.Losses, func(l Loss) bool { return l.Partition == partition })
}

// within reports whether the action is one that a person has confirmed, and loses no more than that one.
func (a Action) within(confirmed Action) bool {
	unseen := func(l Loss) bool { return !slices.ContainsFunc(confirmed.Losses, l.within) }
	isSetMeanwhile := a.Passage != nil && a.Passage.IsSet
	patchWasSeen := a.patch() == confirmed.patch() || isSetMeanwhile
	return a.same(confirmed) && patchWasSeen && a.FromOldest == confirmed.FromOldest && !slices.ContainsFunc(a.Losses, unseen)
}

func (a Action) patch() string {
	if a.Passage == nil {
		return ""
	}
	return a.Passage.Patch
}

func (a Action) definition() definition { return definitionOf(a.Remedy) }

func (a Action) aims(partition int) bool {
	return a.Partition == partition || slices.Contains(a.Partitions, partition)
}

// targets returns the replicas of a partition that the action is meant for.
func (a Action) targets(p health.Partition) []health.Replica {
	return where(p.Replicas, func(r health.Replica) bool { return a.Server == "" || a.Server == r.Server })
}

func (a Action) String() string {
	if len(a.Copies) > 0 {
		return fmt.Sprintf("%s of %s", a.Remedy, a.copiesInWords())
	}
	if len(a.Partitions) > 1 {
		return fmt.Sprintf("%s for partitions %s", a.Remedy, listOfIDs(a.Partitions))
	}
	if a.Restarts() {
		return fmt.Sprintf("%s of %s", a.Remedy, a.Server)
	}
	if a.patch() != "" {
		return fmt.Sprintf("change of the table's config, and %s of %s on %s", a.Remedy, a.Segment, a.Server)
	}
	if a.Server != "" {
		return fmt.Sprintf("%s of %s on %s", a.Remedy, a.Segment, a.Server)
	}
	return fmt.Sprintf("%s for partition %d", a.Remedy, a.Partition)
}

func (a Action) copiesInWords() string {
	if more := len(a.Copies) - 1; more > 0 {
		return fmt.Sprintf("%s and %d more", a.Copies[0].Segment, more)
	}
	return a.Copies[0].Segment
}

func listOfIDs(ids []int) string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = strconv.Itoa(id)
	}
	return strings.Join(texts, ", ")
}

// same leaves segment names out, as they change while time and repairs go on. A pause is the whole table's, and a restart the whole server's.
func (a Action) same(b Action) bool {
	if a.Remedy != b.Remedy || a.Server != b.Server || a.Again != b.Again {
		return false
	}
	return a.Partition == b.Partition || a.Temporary() == Pause || a.Restarts() || len(a.Copies) > 0
}

// Calls returns what the action sends, in order. note says whose its Temporary is.
func (a Action) Calls(table, note string) []pinot.Change {
	return a.definition().calls(a, table, note)
}

// Commits reports whether the action tells consumers to commit.
func (a Action) Commits() bool { return a.definition().commits }

// Temporary returns what the action sets for a moment, and must undo.
func (a Action) Temporary() Temporary { return a.definition().temporary }

// LeavesNoTrace reports whether the table looks the same afterwards whether or not the action reached Pinot.
// That is so when a replica that was well is reset.
func (a Action) LeavesNoTrace() bool { return a.Remedy == config.Reset && a.Cause == "" }
