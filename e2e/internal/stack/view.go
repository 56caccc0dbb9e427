package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A View is an ideal state or an external view: segment, then server, then state.
// The harness reads Pinot by itself, so that tests do not judge the product with the product.
type View map[string]map[string]string

func (t *Table) view(ctx context.Context, route string) (View, error) {
	reply, err := t.cluster.Get(ctx, "/tables/"+t.Name+"/"+route)
	if err != nil {
		return nil, err
	}
	var views struct{ REALTIME View }
	err = json.Unmarshal(reply, &views)
	return views.REALTIME, err
}

// IdealState reads the table's ideal state.
func (t *Table) IdealState(ctx context.Context) (View, error) { return t.view(ctx, "idealstate") }

// ExternalView reads the table's external view.
func (t *Table) ExternalView(ctx context.Context) (View, error) { return t.view(ctx, "externalview") }

// Segments returns the partition's segments by sequence number.
func (v View) Segments(partition int) map[int]string {
	segments := map[int]string{}
	for name := range v {
		if parts := strings.Split(name, "__"); len(parts) == 4 && parts[1] == strconv.Itoa(partition) {
			sequence, _ := strconv.Atoi(parts[2])
			segments[sequence] = name
		}
	}
	return segments
}

// Newest returns the partition's newest segment and its sequence number, which is -1 if there is none.
func (v View) Newest(partition int) (string, int) {
	segments, newest := v.Segments(partition), -1
	for sequence := range segments {
		newest = max(newest, sequence)
	}
	return segments[newest], newest
}

// Count returns how many replicas of the partition's newest segment are in that state.
func (v View) Count(partition int, state string) int {
	segment, _ := v.Newest(partition)
	n := 0
	for _, got := range v[segment] {
		if got == state {
			n++
		}
	}
	return n
}

// AwaitState waits until that many replicas of the partition's newest segment are in that state in the external view.
func (t *Table) AwaitState(ctx context.Context, partition int, state string, replicas int) error {
	return Await(ctx, 3*time.Minute, func() error {
		view, err := t.ExternalView(ctx)
		if err == nil && view.Count(partition, state) != replicas {
			segment, _ := view.Newest(partition)
			err = fmt.Errorf("%s partition %d: want %d replicas %s, have %s %v", t.Name, partition, replicas, state, segment, view[segment])
		}
		return err
	})
}

// AwaitConsuming waits until every replica of every partition consumes.
func (t *Table) AwaitConsuming(ctx context.Context) error {
	for partition := range t.Partitions {
		if err := t.AwaitState(ctx, partition, "CONSUMING", t.Replicas); err != nil {
			return err
		}
	}
	return nil
}

// Paused reads the table's pause flag.
func (t *Table) Paused(ctx context.Context) (bool, error) {
	reply, err := t.cluster.Get(ctx, "/tables/"+t.Name+"/pauseStatus")
	if err != nil {
		return false, err
	}
	var status struct{ PauseFlag bool }
	err = json.Unmarshal(reply, &status)
	return status.PauseFlag, err
}
