package pinot

import (
	"cmp"
	"strconv"
	"strings"
)

// Kafka's client gives at most this many records at once, unless max.poll.records says otherwise.
const defaultBatch = 500

const (
	topicLimitKey     = "topic.consumption.rate.limit"
	partitionLimitKey = "partition.consumption.rate.limit"
)

// A RateLimit makes a consumer sleep after each batch, until its partition's share of the rate has paid for that batch.
type RateLimit struct {
	PerSecond float64 // 0 is no limit
	// IsPerPartition means that each partition has all of PerSecond. Otherwise the topic's partitions share it.
	IsPerPartition bool
	// Outranked is the topic's limit beside a partition's. A server that has yet to be upgraded to 1.6 still obeys it.
	Outranked float64
	Batch     int
	// IsGuess means that a placeholder, or text that is no number, hides the rate or the batch, or that Pinot may ignore the limit.
	IsGuess bool
}

// BatchOrDefault is for a server's limit, which applies to a topic that has none of its own too.
func (l RateLimit) BatchOrDefault() int { return cmp.Or(l.Batch, defaultBatch) }

// Share is how many records a second the limit leaves each partition of a topic, or 0 if there is none.
func (l RateLimit) Share(partitions int) float64 {
	if l.IsPerPartition {
		return l.PerSecond
	}
	return l.PerSecond / float64(max(1, partitions))
}

// A partition's limit outranks the topic's.
func parseRateLimit(settings streamSettings) RateLimit {
	ofTopic := parseLimitAt(topicLimitKey, settings)
	limit := parseLimitAt(partitionLimitKey, settings)
	if limit == (RateLimit{}) {
		return ofTopic
	}
	limit.IsPerPartition = true
	limit.Outranked = ofTopic.PerSecond
	limit.IsGuess = limit.IsGuess || ofTopic.IsGuess
	return limit
}

func parseLimitAt(key string, settings streamSettings) RateLimit {
	rate := strings.TrimSpace(settings[key])
	if rate == "" {
		return RateLimit{}
	}
	perSecond, err := strconv.ParseFloat(rate, 64)
	if err != nil {
		return RateLimit{IsGuess: true}
	}
	if !(perSecond > 0) {
		return RateLimit{}
	}
	limit := RateLimit{PerSecond: perSecond, Batch: defaultBatch}
	if batch := strings.TrimSpace(settings["max.poll.records"]); batch != "" {
		limit.Batch, err = strconv.Atoi(batch)
		limit.IsGuess = err != nil
	}
	return limit
}
