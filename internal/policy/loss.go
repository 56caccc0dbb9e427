package policy

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Loss is some records of one segment that the table would not have after an action, or does not have.
type Loss struct {
	Partition int     `json:"partition"`
	Topic     string  `json:"topic,omitempty"`
	Segment   string  `json:"segment"`
	Sequence  int     `json:"sequence"`
	Reason    Refusal `json:"reason"`
	// The records lie in the offsets from From up to, and not including, To.
	From int64 `json:"from"`
	To   int64 `json:"to"`
	// Records is how many there are at most. If Exact, it is the size of the range. Otherwise 0 means that nobody can tell.
	Records int64 `json:"records"`
	Exact   bool  `json:"exact,omitempty"`
	// PassedOver means that the stream still holds the records, and that the consumer began after them.
	PassedOver bool `json:"passed_over,omitempty"`
}

// Words says how many records, and which.
func (l Loss) Words() string {
	switch {
	case l.Exact:
		return fmt.Sprintf("%d records of partition %d, at offsets %d to %d", l.Records, l.Partition, l.From, l.To-1)
	case l.PassedOver:
		return fmt.Sprintf("up to %d records of partition %d, before offset %d of a topic that was made again or cut short. "+
			"The runbook for %s shows how to read them, until the partition next commits", l.Records, l.Partition, l.To, health.OffsetAheadOfStream)
	case l.Records > 0:
		return fmt.Sprintf("up to %d records of partition %d, which %s held in memory", l.Records, l.Partition, l.Segment)
	}
	return fmt.Sprintf("an unknown number of records of partition %d, from offset %d on", l.Partition, l.From)
}

// showsAtSeam reports whether the next segment's start offset will tell what was lost.
// It does not when the rows were never in the stream as it is now, or only in the copy that was not committed.
func (l Loss) showsAtSeam() bool { return l.Reason != StreamChanged && l.Reason != CopiesDiffer }

// between returns the loss of exactly the offsets from one up to another.
func (l Loss) between(from, to int64) Loss {
	l.From = from
	l.To = to
	l.Records = to - from
	l.Exact = true
	return l
}

// within reports whether a loss is no worse than one that a person has seen. Retention moves on meanwhile, so it allows a tenth more.
func (l Loss) within(seen Loss) bool {
	return l.Segment == seen.Segment && l.Reason == seen.Reason && l.Records <= seen.Records+seen.Records/10
}

// isAboutLoss reports whether --accept-loss is the way out of a refusal.
func (r Refusal) isAboutLoss() bool {
	return slices.Contains([]Refusal{RecordsExpired, SegmentTooOld, StreamChanged, ReplayUnproven, CopiesDiffer}, r)
}

func (c Case) lossOf(p health.Partition, reason Refusal) Loss {
	e := c.evidenceOn(p)
	loss := Loss{
		Partition: p.ID,
		Topic:     c.Config.StreamOf(p.ID).Topic,
		Segment:   p.Segment,
		Sequence:  p.Sequence,
		Reason:    reason,
		From:      min(e.start, e.lowest),
		To:        max(e.start, e.highest),
		Records:   e.fullest().Rows,
	}
	if reason == RecordsExpired && e.kafka && e.start < e.held.From {
		return loss.between(e.start, e.held.From)
	}
	return loss
}

// lossyCure returns the action that loses least, for a person who accepts a loss. It takes the cures that would lose nothing,
// and finds none if no guard is in their way for fear of a loss.
func (c Case) lossyCure(p health.Partition, lossless []Action) (Action, bool) {
	var refusal Refusal
	if len(lossless) > 0 {
		refusal = c.guardObjection(lossless[0]).Refusal
	}
	named := c.Request.Remedy
	switch {
	case named == config.Reopen:
		return c.reopening(p), c.canBeReopened(p)
	case refusal == CopiesDiffer && lossless[0].Commits():
		return c.committingEitherCopy(lossless[0]), true
	case named != "":
		return Action{}, false
	case refusal == CopiesDiffer && hasLiveReplica(p):
		return c.committingEitherCopy(c.aim(config.ForceCommit, p)), true
	case hasLiveReplica(p):
		return Action{}, false
	case p.Cause == health.OffsetBehindRetention && !c.Config.OrderSensitive:
		return c.pausingPastExpired(p), true
	}
	return c.reopening(p), refusal.isAboutLoss() || cures[p.Cause].needsPeer
}

func (c Case) committingEitherCopy(commit Action) Action {
	for _, p := range c.committed(commit) {
		if c.evidenceOn(p).commitObjection().Refusal == CopiesDiffer {
			commit.Losses = append(commit.Losses, c.lossOf(p, CopiesDiffer))
		}
	}
	return commit
}

// A consumer behind retention is most often alive, so a pause commits what it holds. The resume then starts the next
// segment at the oldest record that is left. After a forced commit, Kafka's client would go to the end instead.
func (c Case) pausingPastExpired(aimedAt health.Partition) Action {
	action := c.aim(config.PauseResume, aimedAt)
	for _, p := range c.Verdict.Partitions {
		if p.Cause == health.OffsetBehindRetention && !hasLiveReplica(p) {
			e := c.evidenceOn(p)
			action.Losses = append(action.Losses, c.lossOf(p, RecordsExpired).between(e.highest, max(e.highest, e.held.From)))
		} else if objection := c.replayObjection(p); objection.Refusal.isAboutLoss() && wholly(c.Ideal.Newest[p.ID], pinot.Offline) {
			action.Losses = append(action.Losses, c.lossOf(p, objection.Refusal))
		}
	}
	return action
}

// IfItFails is what a person can still try after an action that they asked for has not worked.
func (a Action) IfItFails(table string) string {
	stillBehindRetention := a.Remedy == config.PauseResume && a.Cause == health.OffsetBehindRetention
	if !stillBehindRetention {
		return ""
	}
	return "If the consumers hang, they cannot commit. To give up their rows too, run " + command.Heal(table, command.AcceptLoss, command.Remedy(config.Reopen)) + "."
}

func (c Case) canBeReopened(p health.Partition) bool {
	return c.Segments[p.Segment].Status == pinot.InProgress && p.Status == health.StalledCommit && !hasLiveReplica(p)
}

// reopening gives up the segment of each partition that is to be repaired, or that the validation would replay, if its replay is refused.
func (c Case) reopening(aimedAt health.Partition) Action {
	action := c.aim(config.Reopen, aimedAt)
	toRepair := c.toRepair()
	for _, p := range c.Verdict.Partitions {
		asked := slices.ContainsFunc(toRepair, func(q health.Partition) bool { return q.ID == p.ID })
		concerned := asked || replayedByValidation(c, action, p)
		if !c.canBeReopened(p) || !concerned {
			continue
		}
		refusal := c.replayObjection(p).Refusal
		if refusal.isAboutLoss() {
			action.Losses = append(action.Losses, c.lossOf(p, refusal))
		} else if p.ID != aimedAt.ID {
			continue
		}
		action.Drop = append(action.Drop, c.consumingReplicas(p)...)
		action.FromOldest = action.FromOldest || (refusal == StreamChanged && c.wholeTopicIsUnread(p))
	}
	if len(action.Drop) == 0 && !action.FromOldest {
		action.Remedy = config.Validate
	}
	return action
}

func (c Case) consumingReplicas(p health.Partition) []Replica {
	var replicas []Replica
	states := c.Ideal.Newest[p.ID].Replicas
	for _, server := range slices.Sorted(maps.Keys(states)) {
		if states[server] == pinot.Consuming {
			replicas = append(replicas, c.replicaOf(p, server))
		}
	}
	return replicas
}

func (c Case) replicaOf(p health.Partition, server string) Replica {
	inError := c.ExternalState(p.ID, server) == pinot.Error
	return Replica{Segment: p.Segment, Server: server, Start: c.Segments[p.Segment].Start, InError: inError}
}

// wholeTopicIsUnread reports whether Kafka shows that no finished segment can hold a record that the partition has now.
func (c Case) wholeTopicIsUnread(p health.Partition) bool {
	e := c.evidenceOn(p)
	return e.kafka && (e.held.From == e.held.To || e.topicIsNewer())
}
