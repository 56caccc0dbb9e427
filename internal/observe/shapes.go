package observe

import (
	"context"
	"sync"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// knownShapes has, by table, the last shape that could be dated. The zero value is ready for use.
type knownShapes struct {
	mu      sync.Mutex
	byTable map[string]facts.Shape
}

func (k *knownShapes) note(table string, shape facts.Shape) facts.Shape {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.byTable == nil {
		k.byTable = map[string]facts.Shape{}
	}
	shape = shape.After(k.byTable[table])
	k.byTable[table] = shape
	return shape
}

// ReadShape also remembers the shape. That is what tells a later edit that leaves the rows alone from one that does not.
func (c *Cluster) ReadShape(ctx context.Context, client *pinot.Client, table string) (shape facts.Shape, err error) {
	shape.Read = time.Now()
	if shape.Shape, err = client.Shape(ctx, table); err != nil {
		return facts.Shape{}, err
	}
	if shape.Revisions, shape.Undated = client.Revisions(ctx, table, shape.Schema); shape.Undated == nil {
		shape = c.shapes.note(table, shape)
	}
	return shape, nil
}
