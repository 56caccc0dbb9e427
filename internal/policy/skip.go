package policy

import (
	"cmp"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// skipPreconditions are about the table, whatever its lag. They run in order, and the first objection wins.
var skipPreconditions = []func(Case) Objection{
	freshnessAllowed,
	pinotCanSkip,
	backfillIsReady,
	autoResetIsOurs,
	nothingIsStalled,
}

const (
	// The alert rule has the thresholds. These only keep a skip from partitions where it would gain nothing.
	leastSkip      = 1000
	leastAge       = 10 * time.Second
	shareOfWorst   = 10
	soonCaughtUp   = 2 * time.Minute
	copyTimeMargin = 2
)

// Backfill is what the ledger knows of a table's way back from a skip.
type Backfill struct {
	// Objection is set if a fact below could not be learnt, or the backfill topic is unfit.
	Objection
	IsAtLeast15 bool
	// Owed is the offsets of earlier gaps that are still to be copied.
	Owed int64
	// Retention is that of the table's own topic: 0 if nothing expires by age. BySize means that the topic also has a size limit.
	Retention time.Duration
	BySize    bool
}

// chooseSkip aims one action at every partition that is behind.
func (c Case) chooseSkip() Decision {
	if c.underWay() {
		return Decision{}
	}
	if objection := firstOf(skipPreconditions, c); objection != none {
		return Decision{Objection: objection}
	}
	behind := Behind(c.Look, c.Request)
	if len(behind) == 0 {
		return Decision{}
	}
	action := Action{Remedy: config.Skip, Cause: health.Lagging, Partition: behind[0].ID, Lag: *behind[0].Lag}
	for _, p := range behind {
		action.Partitions = append(action.Partitions, p.ID)
		action.Segments = append(action.Segments, p.Segment)
		action.Lag = min(action.Lag, leastLag(p))
	}
	return Decision{Action: &action}
}

// jumpThreshold is the lag above which a partition jumps when it commits.
// It is half of the least lag that the skip is aimed at, so that a partition which catches up a little meanwhile still jumps.
func (a Action) jumpThreshold() int64 { return a.Lag / 2 }

// Auto reset is a setting of the whole stream, so any partition that is far enough behind jumps if it happens to commit meanwhile.
// Its lag may still grow, so half of the threshold counts.
func mayJump(_ Case, a Action, p health.Partition) bool {
	if p.Backfill || p.Segment == "" {
		return false
	}
	return a.aims(p.ID) || p.Lag == nil || *p.Lag > a.jumpThreshold()/2
}

// alsoJumping returns the partitions that a skip is not aimed at, and may move all the same.
func (c Case) alsoJumping(a Action) []int {
	return idsWhere(c.reached(a), func(p health.Partition) bool { return a.Temporary() == AutoReset && !a.aims(p.ID) })
}

// The replica that is furthest ahead decides where a commit ends.
func leastLag(p health.Partition) int64 {
	lag := *p.Lag
	for _, r := range p.Replicas {
		lag = min(lag, *cmp.Or(r.Lag, &lag))
	}
	return lag
}

// Behind returns the partitions that a skip would move. A person's request may name them, and need not wait for them to catch up.
func Behind(look *facts.Look, request *Request) []health.Partition {
	behind := where(look.Verdict.Partitions, func(p health.Partition) bool {
		left, catchingUp := p.CatchUp()
		worthWaitingFor := request == nil && catchingUp && left < soonCaughtUp
		return farBehind(p) && !worthWaitingFor && request.covers(p.ID)
	})
	var worst int64
	for _, p := range behind {
		worst = max(worst, *p.Lag)
	}
	return where(behind, func(p health.Partition) bool { return *p.Lag >= worst/shareOfWorst })
}

func farBehind(p health.Partition) bool {
	if p.Lag == nil || p.Status == health.Paused {
		return false
	}
	recent := p.LagTime != nil && *p.LagTime < leastAge
	return leastLag(p) >= leastSkip && !recent
}

func freshnessAllowed(c Case) Objection {
	if _, objection := BackfillStream(c.Table, c.Config, c.Settings); objection.Refusal != BackfillNotReady {
		return objection
	}
	return none
}

func pinotCanSkip(c Case) Objection {
	switch {
	case !c.Backfill.IsAtLeast15:
		return cmp.Or(c.Backfill.Objection, OldPinot)
	case c.Topics == nil:
		return WithoutKafka
	}
	return none
}

func backfillIsReady(c Case) Objection {
	_, misconfigured := ConfiguredBackfill(c.Table, c.Config)
	if objection := cmp.Or(misconfigured, c.Backfill.Objection); objection != none {
		return objection
	}
	if c.Ideal.Newest[BackfillPartition()].Count(pinot.Consuming) == 0 {
		return BackfillNotReady.because("Pinot is not consuming the backfill stream. If it is new, run %s, which starts it.", command.Setup(c.Table))
	}
	return none
}

// A skip ends by removing these settings, so it would take a person's with it.
func autoResetIsOurs(c Case) Objection {
	if source := c.Config.Streams[0]; source.AutoResetSet || source.AutoResetNote != "" {
		return AutoResetSet.because("The stream already has realtime.segment.offsetAutoReset settings. Remove them to skip from here; Pinot's own jumps are backfilled either way.")
	}
	return none
}

// While auto reset is on, any repair would jump too.
func nothingIsStalled(c Case) Objection {
	if c.Stalled() {
		return TableStalled.because("The table is stalled (%s), which a skip does not cure. First run %s.", c.Verdict.Cause, command.Heal(c.Table))
	}
	return none
}

// Gaps are copied one after another, so each must outlast all of them.
func gapOutlivesCopy(c Case, a Action) Objection {
	if c.Backfill.Retention == 0 && !c.Backfill.BySize {
		return none
	}
	owed := c.Backfill.Owed
	for _, p := range c.reached(a) {
		owed += *cmp.Or(p.Lag, new(int64))
	}
	copyTime := time.Duration(owed/int64(c.Settings.BackfillRate)) * time.Second
	for _, p := range c.reached(a) {
		left, known := c.timeUntilGapExpires(p)
		if !known {
			return RetentionTooShort.because("Nothing says how old the records of partition %d are, so retention may take them at any time. "+
				"Check that the remediator may read the topic.", p.ID)
		}
		if left < copyTimeMargin*copyTime+retentionMargin {
			return RetentionTooShort.because("Kafka may delete the oldest record of partition %d's gap in %s, and the copy needs %s and a margin. "+
				"Raise the topic's retention, or backfill_rate.", p.ID, max(0, left).Round(time.Second), copyTime)
		}
	}
	return none
}

func (c Case) timeUntilGapExpires(p health.Partition) (time.Duration, bool) {
	held, known := c.Held(p.ID)
	if !known || p.Lag == nil || p.LagTime == nil {
		return 0, false
	}
	byAge := c.Backfill.Retention - *p.LagTime
	if !c.Backfill.BySize {
		return byAge, true
	}
	// If the topic is at its size limit, the records before the gap go as fast as those of the gap came.
	const longEnough = 1000 * time.Hour
	recordsBefore := held.To - *p.Lag - held.From
	seconds := float64(recordsBefore) / float64(*p.Lag) * p.LagTime.Seconds()
	bySize := time.Duration(min(seconds, longEnough.Seconds())) * time.Second
	if c.Backfill.Retention == 0 {
		return bySize, true
	}
	return min(byAge, bySize), true
}

// skipGoal is met by a new segment that has got past where the stream ended before the skip.
func skipGoal(_ Case, a Action, p health.Partition) (Goal, bool) {
	g := Goal{Partition: p.ID, Sequence: p.Sequence + 1, Jump: true}
	for _, r := range p.Replicas {
		if r.Upstream == nil {
			continue
		}
		last := *r.Upstream - 1
		if g.Offset == nil || last < *g.Offset {
			g.Offset = &last
		}
	}
	return g, a.aims(p.ID)
}
