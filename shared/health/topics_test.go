package health_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

func (s *story) hasPartitions(want ...int) {
	s.Helper()
	var ids []int
	for _, p := range s.verdict.Partitions {
		ids = append(ids, p.ID)
	}
	if !slices.Equal(ids, want) {
		s.Fatalf("want the partitions %v, have %d: %v", want, len(ids), ids[:min(len(ids), 10)])
	}
}

func TestARemovedTopic(t *testing.T) {
	two := spec{Rate: 100, Partitions: 1, Topics: 2}
	for name, options := range map[string][]option{"without Kafka access": nil, "with it": {withKafka}} {
		tell(t, "the first, until it is put back, "+name, two, func(s *story) {
			s.Produce(0, 1000) // its offset is then beyond the other topic's end
			putBack := s.RemoveTopic(0)
			s.restartExporter()
			s.neverStalls(time.Hour).unknownFor(health.TopicRemoved).hasPartitions(0, 10000)
			putBack()
			s.after(poll).is(health.Healthy)
		}, options...)
		tell(t, "the last, until it commits, "+name, two, func(s *story) {
			s.RemoveTopic(1)
			s.check().unknownFor(health.TopicRemoved).Seal(10000)
			s.neverStalls(time.Hour).is(health.Healthy).hasPartitions(0)
		}, options...)
		tell(t, "a stall still shows, "+name, two, func(s *story) {
			s.RemoveTopic(0)
			s.KillConsumers(0, 0)
			s.check().stalledBy(health.ConsumerDead).hasPartitions(0, 10000)
		}, options...)
	}
}

func TestNoIdSetsTheLengthOfAVerdict(t *testing.T) {
	kafka := pinot.Stream{Type: "kafka"}
	subset := pinot.Stream{Type: "kafka"}
	for id := range 10000 {
		subset.Partitions = append(subset.Partitions, id)
	}
	for name, c := range map[string]struct {
		streams          []pinot.Stream
		ids              []int
		missing, removed int
	}{
		"the second topic's":      {[]pinot.Stream{kafka}, []int{0, 10000}, 0, 1},
		"the largest":             {[]pinot.Stream{kafka}, []int{0, math.MaxInt32}, 0, 1},
		"the largest, of several": {[]pinot.Stream{kafka, kafka}, []int{0, 10000, math.MaxInt32}, 0, 1},
		"a wide hole":             {[]pinot.Stream{kafka}, []int{0, 9999, math.MaxInt32}, 64, 0},
		"a long subset":           {[]pinot.Stream{subset}, []int{0}, 64, 0},
		"a shard":                 {[]pinot.Stream{{Type: "kinesis"}}, []int{0, math.MaxInt32}, 0, 0},
	} {
		o := health.Observation{Time: time.Now(), Config: pinot.TableConfig{Streams: c.streams}, Ideal: pinot.View{Newest: map[int]pinot.Segment{}}}
		for _, id := range c.ids {
			o.Ideal.Newest[id] = pinot.Segment{Name: "segment", Sequence: math.MaxInt32, Replicas: map[string]pinot.State{"a": pinot.Consuming}}
		}
		var history health.History
		verdict := history.Judge(&o, health.DefaultLimits())
		if len(verdict.Partitions) != len(c.ids)+c.missing || len(o.LeftBehind()) != c.removed {
			t.Errorf("%s: %d partitions, of which %v are of removed topics", name, len(verdict.Partitions), o.LeftBehind())
		}
	}
}
