package copies

import (
	"fmt"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

type states = map[string]pinot.State

func TestFaultsOfASegment(t *testing.T) {
	answers := func(digests ...pinot.Digest) func(*Table, *Segment) {
		return func(_ *Table, s *Segment) { s.Digests = digests }
	}
	whole := pinot.Digest{Host: "a", Rows: 100, Sum: 1}
	mixed := pinot.Partitioning{Count: 2, Lowest: 0, Highest: 1}
	for name, c := range map[string]struct {
		edit func(*Table, *Segment)
		want []account.Kind
	}{
		"not yet compared":                {func(*Table, *Segment) {}, nil},
		"the same":                        {answers(whole, pinot.Digest{Host: "b", Rows: 100, Sum: 1}), nil},
		"one row short":                   {answers(whole, pinot.Digest{Host: "b", Rows: 99, Sum: 1}), []account.Kind{account.CopiesDiffer}},
		"one with no row":                 {answers(whole, pinot.Digest{}), []account.Kind{account.CopiesDiffer}},
		"all short of the committed copy": {answers(pinot.Digest{Host: "a", Rows: 99}), []account.Kind{account.CopiesDiffer}},
		"other values":                    {answers(whole, pinot.Digest{Host: "b", Rows: 100, Sum: 2}), []account.Kind{account.ValuesDiffer}},
		"left out by the broker":          {answers(pinot.Digest{}), []account.Kind{account.CopiesNotCompared}},
		"compacted at the commit": {func(t *Table, s *Segment) {
			t.Config.CompactsAtCommit = true
			s.Digests = []pinot.Digest{whole, {Host: "b", Rows: 90}}
		}, nil},
		"not loaded": {func(_ *Table, s *Segment) { s.External = states{"a": pinot.Online} }, []account.Kind{account.ReplicaMissing}},
		"not yet loaded by a server that starts": {func(t *Table, s *Segment) {
			s.External = states{"a": pinot.Online}
			t.Servers = map[string]health.ServerState{"b": {Restarting: true}}
		}, nil},
		"on a server that is down, and should consume": {func(t *Table, s *Segment) {
			s.External = states{"a": pinot.Online}
			t.Servers = map[string]health.ServerState{"b": {Down: true}}
		}, nil},
		"on a server that is down, and only holds old segments": {func(t *Table, s *Segment) {
			s.Ideal = states{"a": pinot.Online, "cold": pinot.Online}
			t.Servers = map[string]health.ServerState{"cold": {Down: true, Restarting: true}}
		}, []account.Kind{account.ReplicaMissing}},
		"rows of its own partition": {func(_ *Table, s *Segment) { s.Partitioning = pinot.Partitioning{Count: 2, Lowest: 1, Highest: 1} }, nil},
		"rows of two partitions":    {func(_ *Table, s *Segment) { s.Partitioning = mixed }, []account.Kind{account.Mispartitioned}},
		"only rows of another":      {func(_ *Table, s *Segment) { s.Partitioning = pinot.Partitioning{Count: 2} }, []account.Kind{account.Mispartitioned}},
		"mixed while the topic grew": {func(t *Table, s *Segment) {
			s.Partitioning = mixed
			t.Ideal.Newest[2] = pinot.Segment{}
		}, nil},
		"mixed, where the broker asks every segment": {func(t *Table, s *Segment) {
			s.Partitioning = mixed
			t.Config.PrunesByPartition = false
		}, nil},
	} {
		newest := pinot.Segment{Sequence: 8, Replicas: states{"a": pinot.Consuming, "b": pinot.Consuming}}
		table := Table{Config: pinot.TableConfig{PrunesByPartition: true}, Ideal: pinot.View{Newest: map[int]pinot.Segment{0: newest, 1: newest}}}
		online := states{"a": pinot.Online, "b": pinot.Online}
		s := Segment{Name: "t__1__7", Partition: 1, Sequence: 7, Ideal: online, External: online, SegmentMetadata: pinot.SegmentMetadata{Rows: 100}}
		c.edit(&table, &s)
		var have []account.Kind
		for _, fault := range table.FaultsOf(s) {
			have = append(have, fault.Kind)
		}
		if fmt.Sprint(have) != fmt.Sprint(c.want) {
			t.Errorf("%s: want %v, have %v", name, c.want, have)
		}
	}
}

func TestValidKeysMayDifferByTheRecordsBetweenTheReplicas(t *testing.T) {
	for _, c := range []struct {
		other   pinot.Digest
		spread  Spread
		isFault bool
	}{
		{pinot.Digest{Rows: 50, Sum: 1}, Spread{0, true}, false},
		{pinot.Digest{Rows: 50, Sum: 2}, Spread{0, true}, true},
		{pinot.Digest{Rows: 50, Sum: 2}, Spread{1, true}, false},
		{pinot.Digest{Rows: 53}, Spread{3, true}, false},
		{pinot.Digest{Rows: 54}, Spread{3, true}, true},
		{pinot.Digest{Rows: 54}, Spread{}, false},
	} {
		s := Segment{Comparison: Comparison{Digests: []pinot.Digest{{Rows: 50, Sum: 1}, c.other}}}
		if _, isFault := ValidRowsFault(s, c.spread); isFault != c.isFault {
			t.Errorf("%+v", c)
		}
	}
}

func TestSpreadNeedsEveryReplicaInTheSameSegmentTwice(t *testing.T) {
	newest := pinot.Segment{Name: "s", Replicas: states{"a": pinot.Consuming, "b": pinot.Consuming}}
	at := func(offset pinot.Offset) pinot.Consumer { return pinot.Consumer{Segment: "s", Offset: offset} }
	for _, c := range []struct {
		consumers []pinot.Consumer
		want      Spread
	}{
		{[]pinot.Consumer{at("5"), at("7"), at("9"), at("7")}, Spread{4, true}},
		{[]pinot.Consumer{at("5"), at("5"), at("5")}, Spread{}},
		{[]pinot.Consumer{at("5"), at("5"), at("5"), {Segment: "next", Offset: "5"}}, Spread{}},
		{nil, Spread{}},
	} {
		if have := SpreadOf(newest, c.consumers); have != c.want {
			t.Errorf("%+v: have %+v", c, have)
		}
	}
}

func TestAFindingSpeaksOfTheWorstSegment(t *testing.T) {
	short := func(name string, rows int64) Fault {
		s := Segment{Name: name, SegmentMetadata: pinot.SegmentMetadata{Rows: 100}, Comparison: Comparison{Digests: []pinot.Digest{{Rows: rows}}}}
		return Fault{Kind: account.CopiesDiffer, Segment: s}
	}
	findings := Report{Faults: []Fault{short("a", 99), short("b", 10), short("c", 98)}}.Findings(0)
	if len(findings) != 1 || findings[0].Segment != "b" || findings[0].Places != 3 || fmt.Sprint(findings[0].Rows) != "[10 100]" {
		t.Errorf("%+v", findings)
	}
}
