package policy

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Checksum stands for the first so many rows of a segment, in the order in which they were read.
// So no row that comes later can make up for one of them.
type Checksum struct {
	Columns []string `json:"columns,omitempty"`
	Sum     uint64   `json:"sum,string"`
}

func (e evidence) checksumOf(rows int64) *Checksum {
	hashes, _ := merged(e.Samples)
	sum, whole := sumOf(hashes, rows)
	if !whole || !tellsRowsApart(hashes) {
		return nil
	}
	return &Checksum{Columns: e.Shape.SteadyColumns, Sum: sum}
}

// tellsRowsApart is false if the columns of a sample have few different values, or there are none. Other rows would then give the same sum.
func tellsRowsApart(hashes map[int64]uint64) bool {
	distinct := slices.Compact(slices.Sorted(maps.Values(hashes)))
	return 2*len(distinct) > len(hashes)
}

func sumOf(hashes map[int64]uint64, rows int64) (sum uint64, whole bool) {
	for _, position := range facts.Positions(rows) {
		hash, found := hashes[position]
		if !found {
			return 0, false
		}
		sum += hash * uint64(2*position+1)
	}
	return sum, true
}

// A Tally is what the replicas hold, after an action, of the segments that should have a baseline's rows.
type Tally struct {
	Baseline
	Segments []facts.Segment
	Found    map[string]facts.Census
}

// Sealed reports whether the baseline's segment has been committed.
func (t Tally) Sealed() bool { return len(t.Segments) > 0 && t.Segments[0].Status != pinot.InProgress }

// Reach says whether every replica has answered.
func (t Tally) Reach() (reach facts.Reach) {
	for _, segment := range t.Segments {
		reach.Unseen += t.Found[segment.Name].Unseen
		reach.LookAlike = reach.LookAlike || t.Found[segment.Name].LookAlike
	}
	return reach
}

// Least returns the rows of the poorest replica of each of the segments, together. It leaves out the replicas that had less before, and still have the same.
func (t Tally) Least() (rows int64) {
	for _, segment := range t.Segments {
		found := t.Found[segment.Name].Copies
		if changed := where(found, func(c pinot.Copy) bool { return !slices.ContainsFunc(t.Behind, c.Equal) }); len(changed) > 0 {
			found = changed
		}
		rows += pinot.Poorest(found).Rows
	}
	return rows
}

// Positions returns, by segment, where the rows of the checksum should be now. A commit at a lower offset leaves the last of them to the next segment.
func (t Tally) Positions() map[string][]int64 {
	positions := map[string][]int64{}
	var before int64
	for _, segment := range t.Segments {
		rows := pinot.Fullest(t.Found[segment.Name].Copies).Rows
		for _, position := range facts.Positions(t.Rows) {
			if before <= position && position < before+rows {
				positions[segment.Name] = append(positions[segment.Name], position-before)
			}
		}
		before += rows
	}
	return positions
}

// ChecksumHolds takes a tally that has its samples. It is true if every replica has the baseline's rows, as far as it goes.
func (t Tally) ChecksumHolds() bool {
	all := map[int64]uint64{}
	var before int64
	for _, segment := range t.Segments {
		hashes, agree := merged(t.Found[segment.Name].Samples)
		if !agree {
			return false
		}
		for position, hash := range hashes {
			all[before+position] = hash
		}
		before += pinot.Fullest(t.Found[segment.Name].Copies).Rows
	}
	sum, whole := sumOf(all, t.Rows)
	return whole && sum == t.Checksum.Sum
}

// CommittedIsRicher reports whether some replica holds fewer rows of the segment than its committed copy does.
// If that copy is itself short, the replicas are left alone: one of them has what it lacks.
func (t Tally) CommittedIsRicher() bool {
	found := t.Found[t.Segment].Copies
	if len(t.Segments) == 0 || t.Segments[0].Name != t.Segment || len(found) == 0 {
		return false
	}
	committed := t.Segments[0].Rows
	return pinot.Poorest(found).Rows < committed && pinot.Fullest(found).Rows <= committed
}

// HasEventTimes reports whether the rows' times can tell them from later ones. Records that have no time all get the same one, from the consumer's clock.
func (b Baseline) HasEventTimes() bool { return b.Oldest.Before(b.Newest) }

// A Method is how surely a recount has told the old rows from others.
type Method int

// The methods, the surest first.
const (
	ByChecksum Method = iota
	ByTime
	ByCount
)

var methodWords = map[Method]string{
	ByChecksum: "by count and checksum",
	ByTime:     "by a count up to their newest time",
	ByCount:    "as far as a count can tell",
}

// RowsKept is the proof that the baselines are there.
func RowsKept(baselines []Baseline, method Method, lookAlike bool) string {
	var rows int64
	for _, b := range baselines {
		rows += b.Rows
	}
	proof := fmt.Sprintf("the replicas still hold the %d rows that were in memory, %s", rows, methodWords[method])
	if lookAlike {
		proof += " (servers on one host look alike to a query, so nothing shows that each was counted)"
	}
	return proof
}
