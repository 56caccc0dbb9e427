package observe

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// viewWith has 100 partitions, on that many sets of servers. Every third has a replica in ERROR.
func viewWith(placements int) pinot.View {
	view := pinot.View{Newest: map[int]pinot.Segment{}}
	for id := range 100 {
		replicas := map[string]pinot.State{"first": pinot.Consuming, fmt.Sprint("other", id%placements): pinot.Consuming}
		if id%3 == 0 {
			replicas["first"] = pinot.Error
		}
		view.Newest[id] = pinot.Segment{Name: fmt.Sprint("segment", id), Replicas: replicas}
	}
	return view
}

func TestSharingReplicasChangesNoView(t *testing.T) {
	for _, placements := range []int{1, 2, 50} {
		got, err := shareReplicas(viewWith(placements), nil)
		if err != nil || !reflect.DeepEqual(got, viewWith(placements)) {
			t.Errorf("with %d placements: got %v, %v", placements, got, err)
		}
	}
}

func TestLikeReplicasHaveOneMap(t *testing.T) {
	view, err := shareReplicas(viewWith(2), nil)
	if err != nil {
		t.Fatal(err)
	}
	distinct := map[uintptr]bool{}
	for _, segment := range view.Newest {
		distinct[reflect.ValueOf(segment.Replicas).Pointer()] = true
	}
	if len(distinct) != 4 {
		t.Errorf("got %d maps, want 4", len(distinct))
	}
}
