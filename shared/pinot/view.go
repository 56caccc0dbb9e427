package pinot

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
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
	// Servers are those that have a replica of any segment, in order.
	Servers []string
	// Scattered has, for each partition whose segments do not all lie on the same servers, the names of two that differ.
	Scattered map[int][2]string
	// HasUploads means that some segment's name gives no partition, as after a merge or an upload.
	HasUploads bool
}

const (
	maxErrorSegments = 1000
	maxKeptBytes     = 8 << 20 // of a view's text
)

var errKeptTooMuch = limitError(fmt.Sprintf("%d MiB for the newest and the failed segments", maxKeptBytes>>20))

// IdealState reads what the controller wants each server to do.
func (c *Client) IdealState(ctx context.Context, table string) (View, error) {
	return c.view(ctx, idealStateRequest(table))
}

// ExternalView reads what each live server has done.
func (c *Client) ExternalView(ctx context.Context, table string) (View, error) {
	return c.view(ctx, viewRequest("external_view", table, "/externalview"))
}

// ExternalStates reads what each live server has done with some segments. One that no server has is left out.
func (c *Client) ExternalStates(ctx context.Context, table string, names []string) (segments map[string]Segment, err error) {
	err = c.readStream(ctx, viewRequest("external_view", table, "/externalview"), func(d *jsontext.Decoder) error {
		segments = map[string]Segment{}
		return eachSegment(d, func(name string, replicas []byte) (err error) {
			if slices.Contains(names, name) {
				_, sequence, _ := parseSegmentName(name)
				segments[name], err = rawSegment{name, sequence, replicas}.decode()
			}
			return err
		})
	})
	return segments, err
}

func idealStateRequest(table string) request { return viewRequest("ideal_state", table, "/idealstate") }

func viewRequest(route, table, path string) request {
	r := get(route, tablePath(table, path+"?tableType=realtime"))
	r.maxBytes = maxViewBytes
	return r
}

func (c *Client) view(ctx context.Context, r request) (view View, err error) {
	err = c.readStream(ctx, r, func(d *jsontext.Decoder) error {
		view, err = decodeView(d)
		return err
	})
	return view, err
}

func decodeView(d *jsontext.Decoder) (View, error) {
	b := viewBuilder{newest: map[int]*rawSegment{}, servers: map[string]bool{}, placements: map[string]string{}, homes: map[int]home{}}
	if err := eachSegment(d, b.add); err != nil {
		return View{}, err
	}
	return b.view()
}

func eachSegment(d *jsontext.Decoder, do func(name string, replicas []byte) error) error {
	return eachSegmentOf(d, RealtimeTable, do)
}

func eachSegmentOf(d *jsontext.Decoder, kind TableType, do func(name string, replicas []byte) error) error {
	found := false
	err := atKey(d, string(kind), func() error {
		found = true
		return eachKey(d, func(segment string) error {
			replicas, err := d.ReadValue()
			if err != nil {
				return err
			}
			return do(segment, replicas)
		})
	})
	if err == nil && !found {
		return fmt.Errorf("it has no %s key", kind)
	}
	return err
}

// A rawSegment has its replicas still as text. Nearly every segment gives way to a newer one, and is never decoded.
type rawSegment struct {
	name     string
	sequence int
	replicas []byte
}

func (r rawSegment) size() int { return len(r.name) + cap(r.replicas) }

func (r rawSegment) decode() (Segment, error) {
	replicas := replicaStates{}
	err := json.Unmarshal(r.replicas, &replicas, jsontext.AllowInvalidUTF8(true))
	return Segment{Name: r.name, Sequence: r.sequence, Replicas: replicas}, err
}

// replicaStates are by server.
type replicaStates map[string]State

// UnmarshalJSONFrom adds to the map, with the names as Consumers gives them.
func (r *replicaStates) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	return eachKey(d, func(server string) error {
		var state string
		err := json.UnmarshalDecode(d, &state)
		(*r)[server] = State(unbroken(state))
		return err
	})
}

type viewBuilder struct {
	newest  map[int]*rawSegment
	errors  []Segment
	kept    int // bytes
	servers map[string]bool
	// placements has the serversOf the replicas' texts that have been noted. Most segments share a few.
	placements map[string]string
	homes      map[int]home // by partition
	scattered  map[int][2]string
	hasUploads bool
}

// A home is the servers of a partition's first segment.
type home struct{ segment, servers string }

// serversOf notes a segment's servers, and joins their names. It is empty for a segment that is OFFLINE on all.
func (b *viewBuilder) serversOf(name string, replicas []byte) (string, error) {
	const mostPlacements, longestPlacement = 1024, 1024
	if joined, isNoted := b.placements[string(replicas)]; isNoted {
		return joined, nil
	}
	segment, err := rawSegment{name: name, replicas: replicas}.decode()
	for server := range segment.Replicas {
		if !b.servers[server] {
			b.servers[server] = true
			b.kept += len(server)
		}
	}
	var joined string
	if segment.serving() > 0 {
		joined = strings.Join(slices.Sorted(maps.Keys(segment.Replicas)), " ")
	}
	if len(b.placements) < mostPlacements && len(replicas) <= longestPlacement {
		b.placements[string(replicas)] = joined
	}
	return joined, err
}

func (b *viewBuilder) noteHome(partition int, here home) {
	first, hasHome := b.homes[partition]
	switch {
	case !hasHome:
		b.homes[partition] = here
		b.kept += len(here.segment)
	case first.servers != here.servers:
		if b.scattered == nil {
			b.scattered = map[int][2]string{}
		}
		b.scattered[partition] = [2]string{first.segment, here.segment}
	}
}

func (b *viewBuilder) add(name string, replicas []byte) error {
	servers, err := b.serversOf(name, replicas)
	if err != nil {
		return err
	}
	partition, sequence, fromStream := parseSegmentName(name)
	b.hasUploads = b.hasUploads || !fromStream
	if fromStream && servers != "" {
		b.noteHome(partition, home{name, servers})
	}
	if len(b.errors) < maxErrorSegments && bytes.Contains(replicas, []byte(Error)) {
		segment, err := rawSegment{name, sequence, replicas}.decode()
		if err != nil {
			return err
		}
		if segment.Count(Error) > 0 {
			b.errors, b.kept = append(b.errors, segment), b.kept+len(name)+len(replicas)
		}
	}
	if newest := b.newest[partition]; fromStream && (newest == nil || sequence > newest.sequence) {
		if newest == nil {
			newest = &rawSegment{}
			b.newest[partition] = newest
		}
		b.kept -= newest.size()
		*newest = rawSegment{name, sequence, append(newest.replicas[:0], replicas...)}
		b.kept += newest.size()
	}
	switch {
	case len(b.newest) > maxReplicas:
		return errTooManyReplicas
	case b.kept > maxKeptBytes:
		return errKeptTooMuch
	}
	return nil
}

func (b *viewBuilder) view() (View, error) {
	view := View{
		Newest:     make(map[int]Segment, len(b.newest)),
		Errors:     b.errors,
		Servers:    slices.Sorted(maps.Keys(b.servers)),
		Scattered:  b.scattered,
		HasUploads: b.hasUploads,
	}
	replicas := 0
	for partition, raw := range b.newest {
		segment, err := raw.decode()
		if err != nil {
			return View{}, err
		}
		if replicas += len(segment.Replicas); replicas > maxReplicas {
			return View{}, errTooManyReplicas
		}
		view.Newest[partition] = segment
	}
	return view, nil
}
