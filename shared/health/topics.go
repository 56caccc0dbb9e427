package health

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// Pinot ties a partition to a topic by the topic's position in the config, and lets a topic be taken out. The consumers that
// are running read on. At its next commit or restart, each takes the topic that is now at its position, at its old offset.
// One whose position is gone gets no next segment, and a restart loses its rows. Nothing shows which of the topics was removed.

// OfRemovedTopics returns, in order, the ids that belong to a position beyond the config's streams.
func OfRemovedTopics[T any](config pinot.TableConfig, partitions map[int]T) []int {
	var ids []int
	for id := range partitions {
		if isOfRemovedTopic(config, partitions, id) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func isOfRemovedTopic[T any](config pinot.TableConfig, partitions map[int]T, id int) bool {
	firstBeyond := config.PartitionID(len(config.Streams), 0)
	if id < firstBeyond || len(config.Streams) == 0 {
		return false
	}
	// A table with one stream has that stream's own ids. Kafka's get so far only by counting up, and others may be any number.
	_, countsUp := partitions[firstBeyond-1]
	return len(config.Streams) > 1 || (config.Streams[0].IsKafka() && !countsUp)
}

// LeftBehind returns, in order, the partitions of removed topics that have yet to commit their last segment.
func (o *Observation) LeftBehind() []int {
	return slices.DeleteFunc(OfRemovedTopics(o.Config, o.Ideal.Newest), func(id int) bool { return isSealed(o.Ideal.Newest[id]) })
}

func (o *Observation) isOfRemovedTopic(id int) bool {
	return isOfRemovedTopic(o.Config, o.Ideal.Newest, id)
}

func isSealed(segment pinot.Segment) bool {
	return segment.Count(pinot.Online) == len(segment.Replicas)
}

func removedTopicFinding(id int) Finding {
	evidence := fmt.Sprintf("partition %d has a segment that is not committed, and the table's config has no stream for it", id)
	return Finding{Status: Unknown, Reason: TopicRemoved, Evidence: evidence}
}

// mostMissing is how many missing partitions a verdict lists. One validation starts them all.
const mostMissing = 64

// missing returns the lowest ids of the partitions that the stream has, and for which Pinot has no segment.
func (o *Observation) missing() []int {
	var ids []int
	for index, s := range o.Config.Streams {
		if !s.IsKafka() || s.SubsetIsGuess { // only Kafka's ids are known to leave no gaps
			continue
		}
		for partition := range o.wantedPartitions(index) {
			id := o.Config.PartitionID(index, partition)
			held, known := o.Held(id)
			if _, present := o.Ideal.Newest[id]; !present && (!known || held.To > held.From) {
				ids = append(ids, id)
			}
			if len(ids) == mostMissing {
				return ids
			}
		}
	}
	return ids
}

// wantedPartitions yields, in order, the partitions that the table should read of one of its streams.
// Each is in the config, or in Kafka's reply, or has a segment, or is missing, so a caller that stops at mostMissing does little work.
func (o *Observation) wantedPartitions(index int) iter.Seq[int] {
	count := o.partitionCount(index)
	if subset := o.Config.Streams[index].Partitions; subset != nil {
		sorted := slices.Compact(slices.Sorted(slices.Values(subset)))
		return slices.Values(slices.DeleteFunc(sorted, func(partition int) bool { return partition >= count }))
	}
	return func(yield func(int) bool) {
		for partition := range count {
			if !yield(partition) {
				return
			}
		}
	}
}

// partitionCount is Kafka's count for one of the table's streams, or else the least that Pinot's segments imply.
// An uploaded segment can have any name, so one that is far beyond the rest implies nothing.
func (o *Observation) partitionCount(index int) int {
	const widestHole = 64
	if count := len(o.topic(o.Config.PartitionID(index, 0)).Partitions); count > 0 {
		return count
	}
	count := 0
	for _, id := range slices.Sorted(maps.Keys(o.Ideal.Newest)) {
		of, partition := o.Config.Locate(id)
		stray := isSealed(o.Ideal.Newest[id]) && partition-count > widestHole
		if of == index && !stray && !o.isOfRemovedTopic(id) {
			count = partition + 1
		}
	}
	for _, partition := range o.Config.Streams[index].Partitions {
		count = max(count, partition+1)
	}
	return count
}
