package pinot

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Segments lists the stream segments of the ideal state that are wanted: by partition, oldest first.
// A partition of which none is wanted still has its newest.
func (c *Client) Segments(ctx context.Context, table string, wanted func(partition, sequence int) bool) (map[int][]Segment, error) {
	byPartition, newest := map[int][]Segment{}, map[int]Segment{}
	replicas := replicaStates{}
	err := c.readStream(ctx, idealStateRequest(table), func(d *jsontext.Decoder) error {
		return atKey(d, "REALTIME", func() error {
			return eachKey(d, func(name string) error {
				clear(replicas)
				err := json.UnmarshalDecode(d, &replicas)
				partition, sequence, fromStream := parseSegmentName(name)
				switch last, seen := newest[partition]; {
				case !fromStream:
				case wanted(partition, sequence):
					byPartition[partition] = append(byPartition[partition], Segment{name, sequence, maps.Clone(replicas)})
				case !seen || sequence > last.Sequence:
					newest[partition] = Segment{name, sequence, maps.Clone(replicas)}
				}
				return err
			})
		})
	})
	for _, segments := range byPartition {
		slices.SortFunc(segments, func(a, b Segment) int { return cmp.Or(a.Sequence-b.Sequence, cmp.Compare(a.Name, b.Name)) })
	}
	for partition, segment := range newest {
		if byPartition[partition] == nil {
			byPartition[partition] = []Segment{segment}
		}
	}
	return byPartition, err
}
