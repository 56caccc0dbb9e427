package account

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
)

func TestCompactionKeepsTheLosses(t *testing.T) {
	losses := func(p Partition) (found []Missing) {
		result := Reconcile(p)
		// A joined run that is far short counts whole, once the first of its records has expired.
		return slices.DeleteFunc(result.Missing(p.Held, nil), func(m Missing) bool { return m.Kind == RowsFarShort })
	}
	var before, after int
	for _, faults := range []bool{false, true} {
		eachHistory(t, faults, func(h *history, _ Result, _ bool) string {
			p := h.Partition
			p.Records = nil
			want := losses(p)
			p.Segments = nil
			for _, s := range h.Segments { // as they come, commit by commit
				p.Segments = Compact(append(p.Segments, s), h.Rules)
			}
			before += len(h.Segments)
			after += len(p.Segments)
			if have := losses(p); !slices.Equal(have, want) {
				return fmt.Sprintf("want %v, have %v", want, have)
			}
			if have := Reconcile(p).Missing(p.Held, nil); !faults && len(have) > 0 {
				return fmt.Sprint("nothing is lost, and it reports ", have)
			}
			return ""
		})
	}
	if after > before*3/4 {
		t.Errorf("%d segments became %d", before, after)
	}
}

func TestACleanHistoryIsThreeSegments(t *testing.T) {
	var segments []Segment
	for i := range int64(500) {
		segments = Compact(append(segments, segment(int(i), 100*i, 100*i+100, 100)), Rules{})
	}
	if result := Reconcile(Partition{Segments: segments}); len(segments) != 3 || result.Classes != (Classes{InPinot: 50_000}) {
		t.Errorf("%+v\n%+v", segments, result)
	}
}

func TestMissingLeavesOutWhatIsAccepted(t *testing.T) {
	held := &offsets.Range{From: 150, To: 2000}
	unserved := segment(3, 1000, 1050, 50)
	unserved.Unserved = true
	result := Reconcile(Partition{Segments: []Segment{segment(0, 0, 100, 100), segment(2, 200, 1000, 800), unserved}, Held: held})
	unreachable := Missing{Kind: Unreachable, Range: offsets.Range{From: 1000, To: 1050}, Unchecked: 50}
	for _, c := range []struct {
		accepted offsets.Set
		want     []Missing
	}{
		{nil, []Missing{{Kind: Hole, Range: offsets.Range{From: 100, To: 200}, Recoverable: 50, Expired: 50}, unreachable}},
		{offsets.Set{{From: 100, To: 150}}, []Missing{{Kind: Hole, Range: offsets.Range{From: 150, To: 200}, Recoverable: 50}, unreachable}},
		{offsets.Set{{From: 0, To: 1049}}, []Missing{{Kind: Unreachable, Range: offsets.Range{From: 1000, To: 1050}, Unchecked: 1}}},
		{offsets.Set{{From: 100, To: 200}, {From: 1000, To: 1050}}, nil},
	} {
		if have := result.Missing(held, c.accepted); !slices.Equal(have, c.want) {
			t.Errorf("with %v accepted: want %v, have %v", c.accepted, c.want, have)
		}
	}
}

func TestDropWindow(t *testing.T) {
	var w DropWindow
	var offset, rows int64
	w.Mark(0, 0)
	count := func(offsets, indexed int64, want float64) {
		t.Helper()
		offset += offsets
		rows += indexed
		if have := w.Share(offset, rows); math.Abs(have-want) > 1e-9 {
			t.Errorf("at offset %d: want %v, have %v", offset, want, have)
		}
		w.Mark(offset, rows)
	}
	count(50, 0, 0) // too few
	count(950, 900, 0.1)
	count(1_000_000, 1_000_000, 50.0/1_000_950)
	count(1000, 1000, 0)
	w.Excuse(rows) // a commit
	rows = 0
	count(1000, 1000, 0)
	count(1000, 700, 0.15) // the long clean past does not hide it
	count(0, 0, 0.3)
	count(0, 0, 0.3)
	count(0, 0, 0.3)
	count(0, 0, 0)
}

// Each count is of any replica, at any moment between the two reads of the offsets.
func TestReplicasThatDropNothingShowNoDrop(t *testing.T) {
	for seed := range uint64(1000) {
		random := rand.New(rand.NewPCG(seed, 2))
		var w DropWindow
		var slow, fast int64
		readOn := func() {
			fast += random.Int64N(5000)
			slow += random.Int64N(fast - slow + 1)
		}
		for range 20 {
			readOn()
			least := slow
			readOn()
			rows := []int64{slow, fast}[random.IntN(2)]
			if share := w.Share(least, rows); share > 0 {
				t.Fatalf("seed %d: a share of %v", seed, share)
			}
			readOn()
			w.Mark(fast, rows)
		}
	}
}
