package pinot

import (
	"cmp"
	"strconv"
	"strings"
)

// Kafka's client gives at most this many records at once, unless max.poll.records says otherwise.
const defaultBatch = 500

// A RateLimit makes a consumer sleep after each batch, until its partition's share of the rate has paid for that batch.
type RateLimit struct {
	PerSecond float64 // for the whole topic; 0 is no limit
	Batch     int
	// IsGuess means that a placeholder, or text that is no number, hides one of the two, or that the limit is of another kind.
	IsGuess bool
}

// BatchOrDefault is for a server's limit, which applies to a topic that has none of its own too.
func (l RateLimit) BatchOrDefault() int { return cmp.Or(l.Batch, defaultBatch) }

func parseRateLimit(settings streamSettings) RateLimit {
	if settings["partition.consumption.rate.limit"] != "" { // no release that we have run has it
		return RateLimit{IsGuess: true}
	}
	rate := strings.TrimSpace(settings["topic.consumption.rate.limit"])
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
