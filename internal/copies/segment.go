// Package copies judges what a table's servers and its deep store hold: whether each finished segment has all its copies,
// whether replicas agree, and whether rows lie where queries look for them. It does no I/O and reads no clock.
package copies

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Segment is what is known of a segment's copies.
type Segment struct {
	Name                string
	Partition, Sequence int
	// Ideal and External have its replicas' states in the two views, by server.
	Ideal, External map[string]pinot.State
	pinot.SegmentMetadata
	Comparison
}

// A Comparison is what the replicas of a segment have answered. It is zero until they have been asked.
type Comparison struct {
	// Digests has each different answer.
	Digests []pinot.Digest
	// Unseen counts the replicas that the external view has ONLINE, and that never answered.
	Unseen int
}

// Finished returns the segments whose commit is complete, by partition and sequence. A segment with no metadata has been deleted.
func Finished(ideal map[int][]pinot.Segment, external pinot.Placements, metadata map[string]*pinot.SegmentMetadata) []Segment {
	var finished []Segment
	for _, id := range slices.Sorted(maps.Keys(ideal)) {
		for _, s := range ideal[id] {
			m := metadata[s.Name]
			if m != nil && IsFinished(*m) && s.Count(pinot.Online) > 0 {
				finished = append(finished, Segment{Name: s.Name, Partition: id, Sequence: s.Sequence, Ideal: s.Replicas, External: external[s.Name], SegmentMetadata: *m})
			}
		}
	}
	return finished
}

// IsFinished reports whether a segment's commit is complete.
func IsFinished(m pinot.SegmentMetadata) bool {
	return m.Status == pinot.Done || m.Status == pinot.Uploaded
}

// InOrder is the order that Finished gives.
func InOrder(a, b Segment) int {
	return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Sequence, b.Sequence))
}

// ServersWith returns the servers that should have the segment, and that the external view shows in one of some states.
func (s Segment) ServersWith(states ...pinot.State) []string {
	var servers []string
	for server, wanted := range s.Ideal {
		if wanted == pinot.Online && slices.Contains(states, s.External[server]) {
			servers = append(servers, server)
		}
	}
	slices.Sort(servers)
	return servers
}

// Unloaded returns the servers that should have the segment, and have neither loaded it nor failed to.
func (s Segment) Unloaded() []string { return s.ServersWith(pinot.Offline, "") }

// IsSettling reports whether a replica has yet to swap the rows in its memory for the finished segment.
func (s Segment) IsSettling() bool { return len(s.ServersWith(pinot.Consuming)) > 0 }

// CanBeAsked reports whether a query would get rows of the finished segment.
func (s Segment) CanBeAsked() bool {
	return s.Rows > 0 && !s.IsSettling() && len(s.ServersWith(pinot.Online)) > 0
}

// WasCompared reports whether every replica has answered, but for those in ERROR. One whose server is down has not.
func (s Segment) WasCompared() bool { return s.Unseen == 0 && s.Most() > 0 && len(s.Unloaded()) == 0 }

// WasAsked reports whether the replicas have been asked.
func (c Comparison) WasAsked() bool { return len(c.Digests) > 0 || c.Unseen > 0 }

// Fewest is the rows of the poorest answer, or 0 if there is none.
func (c Comparison) Fewest() int64 { return c.rows(slices.Min) }

// Most is the rows of the richest answer, or 0 if there is none.
func (c Comparison) Most() int64 { return c.rows(slices.Max) }

func (c Comparison) rows(pick func([]int64) int64) int64 {
	if len(c.Digests) == 0 {
		return 0
	}
	rows := make([]int64, len(c.Digests))
	for i, digest := range c.Digests {
		rows[i] = digest.Rows
	}
	return pick(rows)
}

// ValuesDiffer reports whether two answers have as many rows, and different sums.
func (c Comparison) ValuesDiffer() bool {
	return slices.ContainsFunc(c.Digests, func(a pinot.Digest) bool {
		return slices.ContainsFunc(c.Digests, func(b pinot.Digest) bool { return a.Rows == b.Rows && a.Sum != b.Sum })
	})
}

// RowsDiffer reports whether some replica has fewer rows than another, or than the committed copy.
func (s Segment) RowsDiffer() bool { return s.Most() > 0 && s.Fewest() < max(s.Most(), s.Rows) }

// Differs reports whether the replicas of a finished segment disagree in any way.
func (s Segment) Differs() bool { return s.RowsDiffer() || s.ValuesDiffer() }

// HasRowForEachOffset reports whether the committed copy can lack no record.
func (s Segment) HasRowForEachOffset() bool {
	start, hasStart := s.Start.Number()
	end, hasEnd := s.End.Number()
	return hasStart && hasEnd && s.Rows == end-start
}
