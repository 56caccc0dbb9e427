package observe

import (
	"maps"
	"slices"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// shareReplicas takes the result of a read, and lets the segments whose replicas are alike have one map.
// Those maps are most of a view's memory, and nothing writes to them.
func shareReplicas(view pinot.View, err error) (pinot.View, error) {
	const mostShared = 16
	var shared []map[string]pinot.State
	for id, segment := range view.Newest {
		isAlike := func(replicas map[string]pinot.State) bool { return maps.Equal(replicas, segment.Replicas) }
		if i := slices.IndexFunc(shared, isAlike); i >= 0 {
			segment.Replicas = shared[i]
			view.Newest[id] = segment
		} else if len(shared) < mostShared {
			shared = append(shared, segment.Replicas)
		}
	}
	return view, err
}
