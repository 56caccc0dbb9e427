package pinot

import (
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
