package copies

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Table is what a segment is judged against.
type Table struct {
	Config pinot.TableConfig
	Ideal  pinot.View
	Time   time.Time
	// Servers and Rebalancing need to be known only if NeedsExcuses says so.
	Servers     map[string]health.ServerState
	Rebalancing bool
}

// A Fault is one thing that is wrong with a segment, or that cannot be told of it.
type Fault struct {
	Kind     account.Kind
	Segment  Segment
	Evidence string
}

// Each rule returns its evidence, or nothing if it finds no fault.
var rules = []struct {
	kind account.Kind
	find func(Table, Segment) string
}{
	{account.CopiesDiffer, rowsDiffer},
	{account.ValuesDiffer, valuesDiffer},
	{account.Mispartitioned, mispartitioned},
	{account.ReplicaFailed, replicaFailed},
	{account.ReplicaMissing, replicaMissing},
	{account.NotInDeepStore, notInDeepStore},
	{account.CopiesNotCompared, notCompared},
}

// FaultsOf judges one finished segment.
func (t Table) FaultsOf(s Segment) []Fault {
	var faults []Fault
	for _, rule := range rules {
		if evidence := rule.find(t, s); evidence != "" {
			faults = append(faults, Fault{Kind: rule.kind, Segment: s, Evidence: evidence})
		}
	}
	return faults
}

// Faults judges some finished segments, and where the table's partitions lie.
func (t Table) Faults(segments []Segment) []Fault {
	faults := t.scattered()
	for _, s := range segments {
		faults = append(faults, t.FaultsOf(s)...)
	}
	return faults
}

// NeedsExcuses reports whether something is out of place that a server's start or a rebalance may explain.
func (t Table) NeedsExcuses(segments []Segment) bool {
	return t.MayBeScattered() || slices.ContainsFunc(segments, func(s Segment) bool { return len(s.Unloaded()) > 0 })
}

// CanCompare reports whether the replicas of a finished segment should hold the same rows.
// With compaction at the commit, each leaves out the rows that had been replaced by the time of its own build.
func (t Table) CanCompare(s Segment) bool {
	return s.CanBeAsked() && !t.IsStillLoading(s) && len(s.Ideal) > 1 && !t.Config.CompactsAtCommit
}

// HasKeys reports whether a server decides which rows count, by the keys that it holds.
func (t Table) HasKeys() bool { return t.Config.Upsert || t.Config.Dedup }

// MayBeScattered reports whether the ideal state shows a partition on different servers, and that matters.
func (t Table) MayBeScattered() bool {
	return t.HasKeys() && !t.Config.Tiered && len(t.Ideal.Scattered) > 0
}

func (t Table) scattered() []Fault {
	if !t.MayBeScattered() || t.Rebalancing {
		return nil
	}
	var faults []Fault
	for _, id := range slices.Sorted(maps.Keys(t.Ideal.Scattered)) {
		pair := t.Ideal.Scattered[id]
		evidence := fmt.Sprintf("%s is not on the same servers as %s", pair[1], pair[0])
		faults = append(faults, Fault{Kind: account.Scattered, Segment: Segment{Name: pair[1], Partition: id}, Evidence: evidence})
	}
	return faults
}

func rowsDiffer(t Table, s Segment) string {
	if !s.RowsDiffer() || t.Config.CompactsAtCommit {
		return ""
	}
	var held []string
	for _, digest := range s.Digests {
		held = append(held, fmt.Sprintf("%d on %s", digest.Rows, cmp.Or(digest.Host, "another server")))
	}
	slices.Sort(held)
	return fmt.Sprintf("%s was committed with %d rows, and has %s", s.Name, s.Rows, strings.Join(held, ", and "))
}

func valuesDiffer(t Table, s Segment) string {
	if !s.ValuesDiffer() || t.Config.CompactsAtCommit {
		return ""
	}
	return fmt.Sprintf("the replicas of %s have as many rows, with different sums", s.Name)
}

// A broker that prunes takes a consuming segment to hold only its own partition, and learns better at the commit. So only the last
// finished segment says anything of today's answers. One that was being read while the topic grew is mixed for that reason alone.
func mispartitioned(t Table, s Segment) string {
	found := s.Partitioning
	if !t.Config.PrunesByPartition || found.Count == 0 || !t.IsLastFinished(s) || found.Count < t.partitionsBeside(s.Partition) {
		return ""
	}
	_, own := t.Config.Locate(s.Partition)
	if found.Lowest == own && found.Highest == own {
		return ""
	}
	stray := found.Highest
	if stray == own {
		stray = found.Lowest
	}
	return fmt.Sprintf("%s has rows that the config puts into partition %d", s.Name, stray)
}

// IsLastFinished reports whether no later segment of the partition has been committed.
func (t Table) IsLastFinished(s Segment) bool {
	newest := t.Ideal.Newest[s.Partition]
	if newest.Count(pinot.Online) > 0 {
		return s.Sequence >= newest.Sequence
	}
	return s.Sequence >= newest.Sequence-1
}

// partitionsBeside counts the partitions of the same topic.
func (t Table) partitionsBeside(id int) (n int) {
	topic, _ := t.Config.Locate(id)
	for other := range t.Ideal.Newest {
		if index, _ := t.Config.Locate(other); index == topic {
			n++
		}
	}
	return n
}

func replicaFailed(_ Table, s Segment) string {
	failed := s.ServersWith(pinot.Error)
	if len(failed) == 0 {
		return ""
	}
	return fmt.Sprintf("%s is in ERROR on %s", s.Name, strings.Join(failed, " and "))
}

// A segment that no server has is a loss, which package account reports.
func replicaMissing(t Table, s Segment) string {
	missing := slices.DeleteFunc(s.Unloaded(), t.isExcused)
	if len(missing) == 0 || t.Rebalancing || t.IsStillLoading(s) || len(s.ServersWith(pinot.Online, pinot.Consuming)) == 0 {
		return ""
	}
	return fmt.Sprintf("%s is not loaded on %s", s.Name, strings.Join(missing, " and "))
}

// IsStillLoading reports whether a segment is so young that a busy server may have yet to take it up. Its peer can fill and commit it meanwhile.
func (t Table) IsStillLoading(s Segment) bool {
	const takenUpWithin = 2 * time.Minute
	return len(s.Unloaded()) > 0 && !s.Created.IsZero() && t.Time.Sub(s.Created) < takenUpWithin
}

// A server that starts loads its segments by itself. One that is down is a stall's cause if it should be consuming.
func (t Table) isExcused(server string) bool {
	state := t.Servers[server]
	if !state.Down {
		return state.Restarting
	}
	for _, newest := range t.Ideal.Newest {
		if newest.Replicas[server] == pinot.Consuming {
			return true
		}
	}
	return false
}

func notInDeepStore(_ Table, s Segment) string {
	if !s.OnlyOnServers {
		return ""
	}
	return s.Name + " has no download address"
}

func notCompared(t Table, s Segment) string {
	if !s.WasAsked() || t.IsSettledBy(s) {
		return ""
	}
	return notAnswered(s)
}

func notAnswered(s Segment) string { return "not every replica of " + s.Name + " answered" }

// IsSettledBy reports whether a comparison has shown all that it can. The broker leaves out a segment that a task has merged into another.
func (t Table) IsSettledBy(s Segment) bool {
	return s.WasCompared() || (t.Config.TasksRewriteSegments && s.Most() == 0)
}
