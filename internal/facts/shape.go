package facts

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A server may take this long to learn of an edit, and the clocks of ZooKeeper and the controller may differ by as much.
const editSlack = 2 * time.Second

// A Shape is a table's present pinot.Shape, and since when it has had that.
type Shape struct {
	pinot.Shape
	// Undated is why nothing says since when. The /zk routes may be closed to us.
	Undated error
	// since is zero if the table has had no other shape. Between the times of unwatched, it may have had another for a while.
	since     time.Time
	unwatched [2]time.Time

	// Revisions are those of the config and the schema when they were Read.
	Revisions pinot.Revisions
	Read      time.Time
}

// HasHeldSince reports whether a consumer that started at a time had this shape, and no edit has changed it since.
func (s Shape) HasHeldSince(start time.Time) bool {
	beganUnwatched := start.After(s.unwatched[0]) && start.Before(s.unwatched[1].Add(editSlack))
	return s.Undated == nil && start.After(s.since.Add(editSlack)) && !beganUnwatched
}

// After dates a shape by the one that was read before it. Pinot keeps no earlier config, so with none to go by,
// every edit may have changed the shape. And two edits between our reads may have changed it and changed it back.
func (s Shape) After(before Shape) Shape {
	var lastEdit time.Time
	isSame := s.Fingerprint == before.Fingerprint
	mayHaveChangedBack := false
	for i, revision := range s.Revisions {
		if revision.Edits > 0 && revision.Written.After(lastEdit) {
			lastEdit = revision.Written
		}
		isSame = isSame && revision.Created.Equal(before.Revisions[i].Created)
		mayHaveChangedBack = mayHaveChangedBack || revision.Edits > before.Revisions[i].Edits+1
	}
	switch {
	case !isSame:
		s.since = lastEdit
	case mayHaveChangedBack:
		s.since = Latest(before.since, before.unwatched[1])
		s.unwatched = [2]time.Time{before.Read, lastEdit}
	default:
		s.since = before.since
		s.unwatched = before.unwatched
	}
	return s
}

// Latest returns the later of two times.
func Latest(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }
