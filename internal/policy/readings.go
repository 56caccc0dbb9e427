package policy

import (
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// slack is how many offsets short of a mark a consumer may stand, as the last ones may be transaction markers.
// It is not the setting marker_lag, which people raise to quieten an alert, and which must not loosen a guard.
const slack = 10

// Readings are two reads of a table's consumers, some seconds apart. Without the earlier one, a consumer must be level at this moment.
//
// One read cannot show that a consumer keeps up. On a busy stream, two that are level differ by thousands of offsets,
// and on a quiet one that many take hours. A burst gives any number of records the same time stamp.
type Readings struct {
	Earlier, Now []pinot.Consumer
}

func (c Case) readings() Readings { return Readings{c.Earlier, c.Consumers.List} }

// keepsUp reports whether a consumer has got to where another was.
func (r Readings) keepsUp(consumer, other pinot.Consumer) bool {
	return hasReached(consumer, other.Offset) || hasReached(consumer, r.earlierOf(other).Offset)
}

// keepsUpWithStream reports whether a consumer has got to where its stream ended.
func (r Readings) keepsUpWithStream(consumer pinot.Consumer) bool {
	return hasReached(consumer, consumer.Upstream) || hasReached(consumer, r.earlierOf(consumer).Upstream)
}

func (r Readings) earlierOf(consumer pinot.Consumer) pinot.Consumer {
	if earlier, _, reported := consumersOn(consumer.Server, consumer.Partition, r.Earlier); reported {
		return earlier
	}
	return consumer
}

func hasReached(consumer pinot.Consumer, mark pinot.Offset) bool {
	reached, isNumber := consumer.Offset.Number()
	wanted, markIsNumber := mark.Number()
	return isNumber && markIsNumber && wanted-reached <= slack
}

// consumersOn splits a partition's consumers into a server's own newest one, and those of the other servers.
func consumersOn(server string, partition int, consumers []pinot.Consumer) (own pinot.Consumer, peers []pinot.Consumer, reported bool) {
	for _, consumer := range facts.OfPartition(pinot.Consumers{List: consumers}, partition) {
		if consumer.Server == server {
			own = consumer
			reported = true
		} else {
			peers = append(peers, consumer)
		}
	}
	return own, peers, reported
}
