package pinot

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
)

// A State is a replica's state in the ideal state or the external view.
type State string

// The states of a replica.
const (
	Consuming State = "CONSUMING"
	Online    State = "ONLINE"
	Offline   State = "OFFLINE"
	Error     State = "ERROR"
)

// A Segment is a segment and the state of each of its replicas, by server.
type Segment struct {
	Name     string
	Sequence int
	Replicas map[string]State
}

// Count returns how many replicas are in that state.
func (s Segment) Count(state State) int {
	n := 0
	for _, got := range s.Replicas {
		if got == state {
			n++
		}
	}
	return n
}

// A View is what matters of an ideal state or an external view. It does not grow with the table's history.
type View struct {
	Newest map[int]Segment // by partition
	Errors []Segment       // with a replica in ERROR; at most maxErrorSegments
}

const maxErrorSegments = 1000

// IdealState reads what the controller wants each server to do.
func (c *Client) IdealState(ctx context.Context, table string) (View, error) {
	return c.view(ctx, get("ideal_state", tablePath(table, "/idealstate?tableType=realtime")))
}

// ExternalView reads what each live server has done.
func (c *Client) ExternalView(ctx context.Context, table string) (View, error) {
	return c.view(ctx, get("external_view", tablePath(table, "/externalview?tableType=realtime")))
}

func (c *Client) view(ctx context.Context, r request) (View, error) {
	r.maxBytes = maxViewBytes
	view := View{Newest: map[int]Segment{}}
	replicas := map[string]State{}
	found := false
	err := c.read(ctx, c.controller, r, func(d *json.Decoder) error {
		err := eachKey(d, func(tableType string) error {
			realtime := tableType == "REALTIME"
			found = found || realtime
			return eachKey(d, func(segment string) error {
				clear(replicas)
				err := d.Decode(&replicas)
				if realtime {
					view.add(segment, replicas)
				}
				return err
			})
		})
		if err == nil && !found {
			return fmt.Errorf("it has no REALTIME key")
		}
		return err
	})
	return view, err
}

func (v *View) add(name string, replicas map[string]State) {
	partition, sequence, fromStream := parseSegmentName(name)
	segment := Segment{name, sequence, replicas}
	failed := segment.Count(Error) > 0 && len(v.Errors) < maxErrorSegments
	newest, seen := v.Newest[partition]
	newer := fromStream && (!seen || sequence > newest.Sequence)
	if failed || newer {
		segment.Replicas = maps.Clone(replicas)
	}
	if failed {
		v.Errors = append(v.Errors, segment)
	}
	if newer {
		v.Newest[partition] = segment
	}
}

// eachKey walks an object, or null. visit must read the key's value.
func eachKey(d *json.Decoder, visit func(key string) error) error {
	token, err := d.Token()
	if err != nil || token == nil {
		return err
	}
	if token != json.Delim('{') {
		return fmt.Errorf("found %.40q where an object should be", fmt.Sprint(token))
	}
	for d.More() {
		if token, err = d.Token(); err != nil {
			return err
		}
		key, _ := token.(string) // the decoder lets only strings through as keys
		if err := visit(key); err != nil {
			return err
		}
	}
	_, err = d.Token()
	return err
}
