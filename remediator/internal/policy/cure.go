package policy

import (
	"slices"

	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A cure is what can be done about a cause. A cause that has none is left to a person.
type cure struct {
	first config.Remedy
	// cycle says whether pause/resume can help, once the first remedy has not.
	cycle bool
}

var cures = map[health.Cause]cure{
	health.ConsumerDead:          {config.Reset, true},
	health.ReplicaError:          {config.Reset, true},
	health.ConsumerFrozen:        {config.Reset, true},
	health.BlockedByErrorSegment: {config.Reset, false},
	health.SomeReplicasOffline:   {config.ForceCommit, true},
	health.AllReplicasOffline:    {config.Validate, true},
	health.NoSuccessor:           {config.Validate, true},
	health.CommitHalfFinished:    {config.Validate, false}, // a pause blocks the repair
	health.PauselessCommitStuck:  {config.Validate, false},
	health.PartitionMissing:      {config.Validate, false}, // a resume runs the same validation
}

// cureFor returns the partition's next action. With neither an action nor an objection, a person's request has been carried out.
func (c Case) cureFor(p health.Partition) (*Action, Objection) {
	cure, curable := cures[p.Cause]
	candidates := c.firstCures(p)
	if c.Request == nil && cure.cycle && len(candidates) > 0 {
		candidates = append(candidates, c.aim(config.PauseResume, p))
	}
	for _, action := range candidates {
		// A first cure that the config forbids gives way to a wider one that it allows.
		skip := c.Request == nil && cure.cycle && remedyAllowed(c, action) != none && slices.Contains(c.Settings.Remedies, config.PauseResume)
		unconfirmed := c.Request != nil && c.Request.Confirmed != nil && !slices.ContainsFunc(c.Request.Confirmed, action.same)
		if !skip && !unconfirmed && !slices.ContainsFunc(c.Tried, action.same) {
			return &action, none
		}
	}
	advice := p.Explain().NextStep
	switch {
	case c.Request != nil && (len(candidates) > 0 || c.underWay()):
		return nil, none
	case len(candidates) > 0:
		return nil, NoCureLeft.because("Every cure for partition %d has been tried. %s", p.ID, advice)
	case c.Request != nil && c.Request.Remedy != "":
		return nil, NotApplicable.because("%s can do nothing for partition %d as it is now.", c.Request.Remedy, p.ID)
	case p.Status == health.Paused:
		return nil, PausedByOthers.because("The topic of partition %d is paused.", p.ID)
	case curable && c.OnlyCycle:
		return nil, NoSafeCure.because("Partition %d: pause/resume does not cure %s. %s", p.ID, p.Cause, advice)
	case curable:
		return nil, NoSafeCure.because("Partition %d: a server still holds a segment that its peer has committed, which a reset cannot reach. Restart that server.", p.ID)
	}
	return nil, NoSafeCure.because("Partition %d: %s. %s", p.ID, p.Explain().Summary, advice)
}

func (c Case) aim(remedy config.Remedy, p health.Partition) Action {
	action := Action{Remedy: remedy, Partition: p.ID, Segment: p.Segment}
	if p.Status == health.StalledCommit {
		action.Cause = p.Cause
	}
	return action
}

// firstCures returns the narrowest actions for a partition: one, or one for each replica that is to be reset.
func (c Case) firstCures(p health.Partition) []Action {
	cure, curable := cures[p.Cause]
	remedy := cure.first
	asked := c.Request != nil && c.Request.Remedy != ""
	switch {
	case asked:
		remedy = c.Request.Remedy
	case p.Status == health.Paused, p.Status == health.StalledCommit && !curable, c.OnlyCycle && curable && !cure.cycle:
		return nil
	case c.OnlyCycle:
		remedy = config.PauseResume
	case !curable: // a person restarts a partition that is not stalled
		remedy = config.Reset
	}
	switch segment := c.Ideal.Newest[p.ID]; {
	// A reset makes an upsert table's keys vanish until they have been read again. A peer's commit does not.
	case !asked && remedy == config.Reset && c.Config.Upsert && p.Cause != health.BlockedByErrorSegment && c.hasLiveReplica(p):
		remedy = config.ForceCommit
	// Before 1.3, which is also when pauses got comments, validation starts a successor only as part of a resume.
	case !asked && remedy == config.Validate && p.Cause == health.NoSuccessor && !c.Pause.KeepsComments:
		remedy = config.Resume
	case remedy == config.ForceCommit && segment.Count(pinot.Consuming) == 0, remedy == config.FillPartition && p.Segment != "":
		return nil
	}
	if remedy == config.Reset {
		return c.resets(p)
	}
	return []Action{c.aim(remedy, p)}
}

// resets go one replica at a time, so that the other keeps answering queries.
func (c Case) resets(p health.Partition) []Action {
	var actions []Action
	for _, r := range p.Replicas {
		action := Action{Remedy: config.Reset, Partition: p.ID, Segment: p.Segment, Server: r.Server}
		switch {
		case c.Ideal.Newest[p.ID].Replicas[r.Server] != pinot.Consuming: // Pinot would answer 200 and do nothing
			continue
		case r.Cause == health.BlockedByErrorSegment:
			action.Cause, action.Segment = r.Cause, r.ErrorSegment
		case r.Consumer != nil && r.Consumer.Segment != p.Segment: // it has a transition pending, or is the only copy of a pauseless commit
			continue
		case c.stalled(r.Finding) && cures[r.Cause].first == config.Reset:
			action.Cause = r.Cause
		case c.Request == nil || p.Status == health.StalledCommit && cures[p.Cause].first == config.Reset:
			continue
		}
		actions = append(actions, action)
	}
	return actions
}

// hasLiveReplica reports whether some thread would notice a request to commit.
func (c Case) hasLiveReplica(p health.Partition) bool {
	return slices.ContainsFunc(p.Replicas, func(r health.Replica) bool { return r.Activity == health.Moving || r.Activity == health.Idle })
}
