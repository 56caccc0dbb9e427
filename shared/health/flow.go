package health

import (
	"math"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Flow is how many offsets a second a partition gets, and how many its slowest replica reads.
// It is taken since the partition last kept up, and over a few minutes at most.
type Flow struct {
	Arrives, Reads float64
	Over           time.Duration
}

// CatchUp returns how long the lag will take to clear, if it is shrinking.
func (p Partition) CatchUp() (time.Duration, bool) {
	const year = 365 * 24 * 3600
	if p.Lag == nil || p.Flow == nil || p.Flow.Reads <= p.Flow.Arrives {
		return 0, false
	}
	seconds := float64(*p.Lag) / (p.Flow.Reads - p.Flow.Arrives)
	return time.Duration(seconds * float64(time.Second)), seconds < year
}

// A flowMeter takes the flow from the older of two samples, which take turns.
type flowMeter struct {
	older, newer flowSample
	// A burst would hide, for minutes, that the lag has fallen ever since. So the current fall is timed too.
	peak, last flowSample
	falls      int
	// looks counts the samples, and keptUpAt is the last at which the partition kept up.
	looks, keptUpAt int
	// usual is the mean arrival in the time usualOver, in which the partition kept up.
	usual     float64
	usualOver time.Duration
}

type flowSample struct {
	at       time.Time
	lag, end int64
}

const (
	flowSampleEvery = 150 * time.Second
	fallsToBelieve  = 3
	usualOverAtMost = 30 * time.Minute
)

func (m *flowMeter) measure(now flowSample) *Flow {
	switch sinceNewer := now.at.Sub(m.newer.at); {
	case m.newer.at.IsZero() || sinceNewer > 2*flowSampleEvery:
		m.older = now
		m.newer = now
	case sinceNewer >= flowSampleEvery:
		m.older = m.newer
		m.newer = now
	}
	if m.falls++; now.lag >= m.last.lag {
		m.peak = now
		m.falls = 0
	}
	m.last = now
	m.looks++
	from := m.older
	if m.falls >= fallsToBelieve && m.peak.at.After(from.at) && now.lag >= from.lag {
		from = m.peak
	}
	over := now.at.Sub(from.at)
	if over <= 0 {
		return nil
	}
	arrived := now.end - from.end
	read := arrived - (now.lag - from.lag)
	return &Flow{Arrives: float64(arrived) / over.Seconds(), Reads: float64(read) / over.Seconds(), Over: over}
}

// isAbout reports whether a rate is a limit, but for some batches. A consumer under a limit reads one, and then sleeps.
func (f *Flow) isAbout(rate, limit float64, records int) bool {
	const slack = 0.1
	return limit > 0 && math.Abs(rate-limit) <= float64(records)/f.Over.Seconds()+slack*limit
}

// evenOut keeps one batch in a short window from looking like a pace above the partition's share of the rate limit.
func (f *Flow) evenOut(share float64, limit pinot.RateLimit) {
	if f != nil && f.isAbout(f.Reads, share, limit.BatchOrDefault()) {
		f.Reads = min(f.Reads, share)
	}
}

// keepsUp reports whether a lag is no more than comes in a moment.
func (f *Flow) keepsUp(lag int64, limits Limits) bool {
	const momentSeconds = 2
	return lag <= limits.MarkerLag || (f != nil && float64(lag) <= momentSeconds*f.Arrives)
}

// noteKeptUp follows a measure.
func (m *flowMeter) noteKeptUp(flow *Flow) {
	if flow != nil && m.keptUpAt == m.looks-1 {
		m.usualOver = min(m.usualOver+flow.Over, max(usualOverAtMost, flow.Over))
		m.usual += (flow.Arrives - m.usual) * flow.Over.Seconds() / m.usualOver.Seconds()
	}
	m.keptUpAt = m.looks
	m.older = m.last
	m.newer = m.last
}
