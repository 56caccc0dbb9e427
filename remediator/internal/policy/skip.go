package policy

import (
	"cmp"
	"slices"
	"time"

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

// skipGuards keep a skip from losing records. Nobody can override them.
var skipGuards = []func(Case, Action) Objection{
	noServerRestarting,
	evidenceComplete,
	noCommitPending,
	canDrain,
	streamIsQuick,
	gapOutlivesCopy,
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
	HasAutoReset bool
	// Owed is the offsets of earlier gaps that are still to be copied.
	Owed int64
	// Retention is that of the table's own topic: 0 if nothing expires by age. BySize means that the topic also has a size limit.
	Retention time.Duration
	BySize    bool
}

// decideSkip aims one action at every partition that is behind.
func (c Case) decideSkip() Decision {
	if c.underWay() {
		return Decision{}
	}
	for _, precondition := range skipPreconditions {
		if objection := precondition(c); objection != none {
			return Decision{Objection: objection}
		}
	}
	behind := c.Behind()
	if len(behind) == 0 {
		if !Recovered(c.Verdict) {
			return Decision{Objection: c.whyNoPatient()}
		}
		return Decision{}
	}
	action := Action{Remedy: config.Skip, Cause: health.Lagging, Partition: behind[0].ID, Lag: *behind[0].Lag}
	for _, p := range behind {
		action.Partitions, action.Segments = append(action.Partitions, p.ID), append(action.Segments, p.Segment)
		action.Lag = min(action.Lag, leastLag(p))
	}
	if objection := c.objectTo(action); objection != none {
		return Decision{Objection: objection}
	}
	return Decision{Action: &action}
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
func (c Case) Behind() []health.Partition {
	var worst int64
	behind := slices.DeleteFunc(slices.Clone(c.Verdict.Partitions), func(p health.Partition) bool {
		if p.Lag == nil || leastLag(p) < leastSkip || p.LagTime != nil && *p.LagTime < leastAge || p.Status == health.Paused {
			return true
		}
		if left, catchingUp := p.CatchUp(); c.Request == nil && catchingUp && left < soonCaughtUp || !c.Request.covers(p.ID) {
			return true
		}
		worst = max(worst, *p.Lag)
		return false
	})
	return slices.DeleteFunc(behind, func(p health.Partition) bool { return *p.Lag < worst/shareOfWorst })
}

func (r *Request) covers(partition int) bool {
	return r == nil || (r.Partition == nil || *r.Partition == partition) &&
		(r.Confirmed == nil || slices.ContainsFunc(r.Confirmed, func(a Action) bool { return a.Remedy == config.Skip && a.aims(partition) }))
}

func freshnessAllowed(c Case) Objection {
	if _, objection := BackfillStream(c.Config, c.Settings); objection.Refusal != BackfillNotReady {
		return objection
	}
	return none
}

func pinotCanSkip(c Case) Objection {
	switch {
	case !c.Backfill.HasAutoReset:
		return cmp.Or(c.Backfill.Objection, OldPinot)
	case c.Topics == nil:
		return WithoutKafka
	}
	return none
}

func backfillIsReady(c Case) Objection {
	if _, objection := ConfiguredBackfill(c.Config); objection != none || c.Backfill.Objection != none {
		return cmp.Or(objection, c.Backfill.Objection)
	}
	if c.Ideal.Newest[BackfillPartition()].Count(pinot.Consuming) == 0 {
		return BackfillNotReady.because("Pinot is not consuming the backfill stream. If it is new, run pinot-remediator freshness setup, which starts it.")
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
		return TableStalled.because("The table is stalled (%s), which a skip does not cure. Heal it first.", c.Verdict.Cause)
	}
	return none
}

// Gaps are copied one after another, so each must outlast all of them.
func gapOutlivesCopy(c Case, a Action) Objection {
	owed := c.Backfill.Owed
	for _, p := range c.reach(a) {
		owed += *p.Lag
	}
	copyTime := time.Duration(owed/int64(c.Settings.BackfillRate)) * time.Second
	for _, p := range c.reach(a) {
		if c.Backfill.Retention == 0 && !c.Backfill.BySize {
			break
		}
		held, known := c.Held(p.ID)
		if !known || p.LagTime == nil {
			return RetentionTooShort.because("Nothing says how old the records of partition %d are, so retention may take them at any time.", p.ID)
		}
		left := c.Backfill.Retention - *p.LagTime
		// If the topic is at its size limit, the records before the gap go as fast as those of the gap came.
		if before := float64(held.End-*p.Lag-held.Start) / float64(*p.Lag) * p.LagTime.Seconds(); c.Backfill.BySize && (c.Backfill.Retention == 0 || before < left.Seconds()) {
			left = time.Duration(min(before, (1000*time.Hour).Seconds())) * time.Second
		}
		if left < copyTimeMargin*copyTime+retentionMargin {
			return RetentionTooShort.because("Kafka may delete the oldest record of partition %d's gap in %s, and the copy needs %s and a margin. "+
				"Raise the topic's retention, or backfill_rate.", p.ID, max(0, left).Round(time.Second), copyTime)
		}
	}
	return none
}

// skipGoal is met by a new segment that has got past where the stream ended before the skip.
func skipGoal(p health.Partition) Goal {
	g := Goal{Partition: p.ID, Sequence: p.Sequence + 1, Jump: true}
	for _, r := range p.Replicas {
		if r.Upstream != nil && (g.Offset == nil || *r.Upstream-1 < *g.Offset) {
			g.Offset = new(*r.Upstream - 1)
		}
	}
	return g
}
