package observe

import (
	"context"
	"sync"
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

	revisions pinot.Revisions
	read      time.Time
}

// HasHeldSince reports whether a consumer that started at a time had this shape, and no edit has changed it since.
func (s Shape) HasHeldSince(start time.Time) bool {
	beganUnwatched := start.After(s.unwatched[0]) && start.Before(s.unwatched[1].Add(editSlack))
	return s.Undated == nil && start.After(s.since.Add(editSlack)) && !beganUnwatched
}

// after dates a shape by the one that was read before it. Pinot keeps no earlier config, so with none to go by,
// every edit may have changed the shape. And two edits between our reads may have changed it and changed it back.
func (s Shape) after(before Shape) Shape {
	var lastEdit time.Time
	isSame := s.Fingerprint == before.Fingerprint
	mayHaveChangedBack := false
	for i, revision := range s.revisions {
		if revision.Edits > 0 && revision.Written.After(lastEdit) {
			lastEdit = revision.Written
		}
		isSame = isSame && revision.Created.Equal(before.revisions[i].Created)
		mayHaveChangedBack = mayHaveChangedBack || revision.Edits > before.revisions[i].Edits+1
	}
	switch {
	case !isSame:
		s.since = lastEdit
	case mayHaveChangedBack:
		s.since = latestOf(before.since, before.unwatched[1])
		s.unwatched = [2]time.Time{before.read, lastEdit}
	default:
		s.since = before.since
		s.unwatched = before.unwatched
	}
	return s
}

func latestOf(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// knownShapes has, by table, the last shape that could be dated. The zero value is ready for use.
type knownShapes struct {
	mu      sync.Mutex
	byTable map[string]Shape
}

func (k *knownShapes) note(table string, shape Shape) Shape {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.byTable == nil {
		k.byTable = map[string]Shape{}
	}
	shape = shape.after(k.byTable[table])
	k.byTable[table] = shape
	return shape
}

// ReadShape also remembers the shape. That is what tells a later edit that leaves the rows alone from one that does not.
func (c *Cluster) ReadShape(ctx context.Context, client *pinot.Client, table string) (shape Shape, err error) {
	shape.read = time.Now()
	if shape.Shape, err = client.Shape(ctx, table); err != nil {
		return Shape{}, err
	}
	if shape.revisions, shape.Undated = client.Revisions(ctx, table, shape.Schema); shape.Undated == nil {
		shape = c.shapes.note(table, shape)
	}
	return shape, nil
}
