package metrics

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/pinot-guard/pinot-guard/exporter/internal/poll"
	"github.com/pinot-guard/pinot-guard/internal/pausenote"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

func (s sink) table(r poll.Report) {
	s.gauge(tableStatus, 1, r.Name, string(r.Verdict.Status))
	reasons := map[health.Reason]bool{r.Verdict.Reason: true}
	var shortest *time.Duration
	for _, p := range r.Verdict.Partitions {
		reasons[p.Reason] = true
		for _, replica := range p.Replicas {
			reasons[replica.Reason] = true
		}
		if p.Retention > 0 && (shortest == nil || p.Retention < *shortest) {
			shortest = new(p.Retention) // a pointer into p would put each partition on the heap
		}
	}
	for reason := range reasons {
		if reason != "" {
			s.gauge(tableUnknown, 1, r.Name, string(reason))
		}
	}
	for _, step := range r.NextSteps {
		s.gauge(nextStep, 1, r.Name, string(step.Cause), step.Text)
	}
	if clue := bestClue(r.Verdict); clue != (health.Clue{}) {
		s.gauge(tableClue, 1, r.Name, clue.Exception.String(), clue.Search)
	}
	if clue := dropClueOf(r); clue != (health.Clue{}) {
		s.gauge(dropClue, 1, r.Name, clue.Exception.String(), clue.Search)
	}
	if r.Owner.Team != "" || r.Owner.Tier != "" {
		s.gauge(tableOwner, 1, r.Name, r.Owner.Team, r.Owner.Tier)
	}
	s.seconds(retention, shortest, r.Name)
	if r.Queried {
		s.flag(querySuccess, r.Contents != nil, r.Name)
	}
	if r.Contents != nil {
		s.count(tableRows, &r.Contents.Rows, r.Name)
		s.timestamp(latestEvent, r.Contents.Latest, r.Name)
	}
	if !r.Polled {
		return
	}
	s.flag(pollSuccess, r.Failure == "", r.Name)
	s.seconds(pollDuration, &r.Took, r.Name)
	s.timestamp(pollTime, r.LastSuccess, r.Name)
	if r.Period > 0 {
		s.seconds(pollPeriod, &r.Period, r.Name)
	}
	if r.Failure == "" {
		s.pause(r)
		s.freshness(r.Name, r.Config)
	}
}

// bestClue prefers an exception.
func bestClue(t health.Table) (best health.Clue) {
	for _, p := range t.Partitions {
		if p.Status != health.StalledCommit {
			continue
		}
		if p.Clue.HasException() {
			return p.Clue
		}
		best = cmp.Or(best, p.Clue)
	}
	return best
}

func (s sink) freshness(table string, config pinot.TableConfig) {
	if slices.ContainsFunc(config.Streams, func(s pinot.Stream) bool { return s.Backfill }) {
		s.gauge(backfill, 1, table)
	}
	if note, ours := pausenote.OfSkip(config); ours {
		s.timestamp(skipDeadline, note.Deadline, table)
	}
}

func (s sink) pause(r poll.Report) {
	paused := r.Verdict.Status == health.Paused
	if s.flag(tablePaused, paused, r.Name); !paused {
		return
	}
	by := "operator"
	if note, ours := pausenote.Of(r.Pause); ours {
		by = "guard"
		s.timestamp(pauseDeadline, note.Deadline, r.Name)
	} else if r.Pause.Disabled {
		by = "disabled"
	} else if r.Pause.Reason != "" && r.Pause.Reason != pinot.ReasonAdministrative {
		by = "pinot"
	}
	s.gauge(pauseInfo, 1, r.Name, by, r.Pause.Reason)
}

func (s sink) partition(table string, p health.Partition, perReplica bool) {
	id := strconv.Itoa(p.ID)
	if p.Segment != "" {
		s.gauge(replicasExpected, float64(p.Expected), table, id)
	}
	if p.Consuming != nil {
		s.gauge(replicasConsuming, float64(*p.Consuming), table, id)
	}
	s.count(partitionLag, p.Lag, table, id)
	s.count(pausedBacklog, p.PausedBacklog, table, id)
	s.seconds(partitionLagTime, p.LagTime, table, id)
	s.seconds(retentionLeft, p.RetentionLeft, table, id)
	if left, ok := p.CatchUp(); ok {
		s.seconds(partitionCatchUp, &left, table, id)
	}

	var offset, upstream *int64
	for _, r := range p.Replicas {
		if r.Upstream != nil {
			upstream = r.Upstream
		}
		if r.Consumer != nil {
			if n, ok := r.Consumer.Offset.Number(); ok && (offset == nil || n > *offset) {
				offset = &n
			}
		}
		if perReplica {
			s.replica(table, id, p.Segment, r)
		}
	}
	s.count(partitionOffset, offset, table, id)
	s.count(partitionUpstream, upstream, table, id)
	s.causes(table, id, p) // last, as the series before it share their labels
}

// causes gives every replica's cause, since each kind has its own threshold.
func (s sink) causes(table, id string, p health.Partition) {
	stall, known := p.Stall()
	lasted := map[health.Cause]time.Duration{} // made here, it stays on the stack
	var proved time.Duration
	note := func(f health.Finding) {
		proved = max(proved, f.Proved)
		for _, cause := range [...]health.Cause{f.Cause, f.Also} {
			if cause != "" {
				lasted[cause] = max(lasted[cause], f.For)
			}
		}
		if d, ok := f.Stall(); ok {
			stall = max(stall, d)
		}
	}
	note(p.Finding)
	for _, r := range p.Replicas {
		note(r.Finding)
	}
	if known {
		s.seconds(partitionStall, &stall, table, id)
	}
	if proved > 0 {
		s.gauge(partitionProved, proved.Seconds(), table, id)
	}
	for cause, d := range lasted {
		s.seconds(partitionCause, &d, table, id, string(cause), string(cause.Explain().Kind))
	}
}

func (s sink) replica(table, id, segment string, r health.Replica) {
	c := r.Consumer
	if c != nil {
		segment = c.Segment
	}
	labels := []string{table, id, segment, r.Server}
	stall, known := r.Stall()
	if r.Waited != nil {
		stall = max(stall, *r.Waited)
		known = true
	}
	if known {
		s.seconds(segmentStall, &stall, labels...)
	}
	if c == nil {
		return
	}
	s.flag(segmentState, !c.Dead, labels...)
	s.count(segmentLag, r.Lag, labels...)
	s.count(segmentUpstream, r.Upstream, labels...)
	s.timestamp(segmentLastRow, c.LastRow, labels...)
	s.seconds(segmentAvailLag, c.AvailabilityLag, labels...)
	if offset, ok := c.Offset.Number(); ok {
		s.count(segmentOffset, &offset, labels...)
	}
}
