package engine_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// A recordSet is some records of one partition, by their numbers.
type recordSet []offsets.Range

func setOf(spans ...pinottest.Span) (set recordSet) {
	for _, s := range spans {
		if s.From < s.To {
			set = append(set, offsets.Range{From: s.From, To: s.To})
		}
	}
	return set
}

func (s recordSet) without(others ...recordSet) (rest recordSet) {
	all := slices.Concat(others...)
	for _, r := range s {
		rest = append(rest, r.Without(all...)...)
	}
	return rest
}

// with keeps the set short, as a replica's memory only grows at its end.
func (s recordSet) with(more recordSet) recordSet {
	kept := slices.DeleteFunc(slices.Clone(s), func(r offsets.Range) bool { return len(r.Without(more...)) == 0 })
	return append(kept, more...)
}

func (s recordSet) twice() (repeated recordSet) {
	for i, r := range s {
		repeated = append(repeated, recordSet{r}.without(r.Without(s[:i]...))...)
	}
	return repeated
}

func (s recordSet) String() string {
	var parts []string
	for _, r := range s {
		parts = append(parts, fmt.Sprintf("%d-%d of topic %d", offsetOf(r.From), offsetOf(r.To), topicOf(r.From)))
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func offsetOf(record int64) int64 { return record % pinottest.TopicStride }

// topicOf counts from 0 for the topic as it was first made.
func topicOf(record int64) int64 { return record / pinottest.TopicStride }

// whereabouts is where the records of a partition are at one moment, and which rows queries get of them.
type whereabouts struct {
	pinottest.Records
	served served
}

func (c *chaos) whereaboutsOf(partition int) whereabouts {
	return whereabouts{c.Records(partition), served{c.Served(partition)}}
}

func (w whereabouts) String() string {
	return fmt.Sprintf("segment %d starts at %d, server 0 holds %s, server 1 %s, the stream %s; %s",
		w.Sequence, w.Start, setOf(w.InMemory[0]...), setOf(w.InMemory[1]...), setOf(w.InStream), w.served)
}

func (w whereabouts) inMemory() recordSet {
	return setOf(slices.Concat(w.InMemory[0], w.InMemory[1])...)
}

// streamFrom is what the stream holds from an offset on.
func (w whereabouts) streamFrom(offset int64) recordSet {
	from := topicOf(w.InStream.From)*pinottest.TopicStride + offset
	return setOf(pinottest.Span{From: max(from, w.InStream.From), To: w.InStream.To})
}

// unread is what Pinot will still read: the stream from the replica that has got furthest, or else from the segment's start.
func (w whereabouts) unread() recordSet {
	read := w.inMemory()
	if len(read) == 0 {
		return w.streamFrom(w.Start)
	}
	var furthest int64
	for _, r := range read {
		furthest = max(furthest, r.To)
	}
	return w.streamFrom(offsetOf(furthest))
}

func (w whereabouts) safe() recordSet {
	return slices.Concat(setOf(w.Committed...), w.inMemory(), w.unread())
}

// repeated is what a query of either server would find twice.
func (w whereabouts) repeated() recordSet {
	onServer := func(i int) recordSet { return setOf(slices.Concat(w.Committed, w.InMemory[i])...) }
	return slices.Concat(onServer(0).twice(), onServer(1).twice())
}

// someReplicaLacks reports whether some of the records are not committed, and a replica neither holds them nor can read them.
func (w whereabouts) someReplicaLacks(records recordSet) bool {
	for server := range 2 {
		held := setOf(w.InMemory[server]...)
		next := w.Start
		if len(held) > 0 {
			next = offsetOf(held[len(held)-1].To)
		}
		if len(records.without(setOf(w.Committed...), held, w.streamFrom(next))) > 0 {
			return true
		}
	}
	return false
}

// A harm is what went wrong with a partition between two moments.
type harm struct {
	// lost were safe, and are not.
	lost        recordSet
	passedOver  recordSet
	wrongValues bool
	shrinkage   shrinkage
}

func harmBetween(before, after whereabouts) harm {
	return harm{
		lost:        before.safe().without(after.safe()),
		passedOver:  setOf(after.PassedOver[len(before.PassedOver):]...),
		wrongValues: after.WrongValues && !before.WrongValues,
		shrinkage:   shrinkageBetween(before.served, after.served),
	}
}

func (h harm) none() bool { return h.sparesRecords() && h.shrinkage.none() }

func (h harm) sparesRecords() bool { return len(h.lost)+len(h.passedOver) == 0 && !h.wrongValues }

func (h harm) String() string {
	return fmt.Sprintf("%s, lost %s, passed over %s, wrong values: %v", h.shrinkage, h.lost, h.passedOver, h.wrongValues)
}
