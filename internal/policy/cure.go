package policy

import (
	"cmp"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A cure is what can be done about a cause. A cause that has none is left to a person.
type cure struct {
	first config.Remedy
	// cycle says whether pause/resume, or its resume alone, can help, once the first remedy has not.
	cycle bool
	// needsPeer means that there is a cure only while another replica is live.
	needsPeer bool
}

func (c cure) resets() bool { return c.first == config.Reset }

var cures = map[health.Cause]cure{
	health.BadRecord:             {first: config.Reset},
	health.ConsumerDead:          {first: config.Reset, cycle: true},
	health.ReplicaError:          {first: config.Reset, cycle: true},
	health.ConsumerFrozen:        {first: config.Reset, cycle: true},
	health.BlockedByErrorSegment: {first: config.Reset},
	health.SomeReplicasOffline:   {first: config.ForceCommit, cycle: true},
	health.AllReplicasOffline:    {first: config.Validate, cycle: true},
	health.NoSuccessor:           {first: config.Validate, cycle: true},
	health.CommitHalfFinished:    {first: config.Validate}, // a pause blocks the repair
	health.PauselessCommitStuck:  {first: config.Validate},
	health.PartitionMissing:      {first: config.Validate}, // a resume runs the same validation
	health.OffsetAheadOfStream:   {first: config.ForceCommit, needsPeer: true},
	health.OffsetBehindRetention: {first: config.ForceCommit, needsPeer: true},
}

// toRepair returns the partitions to work on: first those where nothing consumes.
func (c Case) toRepair() []health.Partition {
	partitions := where(c.Verdict.Partitions, func(p health.Partition) bool {
		if c.Request.namesPartition() {
			return p.ID == *c.Request.Partition
		}
		return c.stalled(p.Finding)
	})
	consuming := func(p health.Partition) int { return *cmp.Or(p.Consuming, new(1)) }
	slices.SortStableFunc(partitions, func(a, b health.Partition) int { return cmp.Compare(consuming(a), consuming(b)) })
	return partitions
}

// chooseCure returns the partition's next action. With neither an action nor an objection, a person's request has been carried out.
func (c Case) chooseCure(p health.Partition) Decision {
	var leftOut Objection
	if c.Request == nil {
		leftOut = c.whyLeftOut(p)
	}
	candidates := c.candidates(p)
	for _, action := range candidates {
		if c.isYetToTake(action) && (leftOut == none || !action.Commits()) {
			return Decision{Action: &action}
		}
	}
	switch {
	case leftOut != none:
		return Decision{Objection: leftOut}
	case c.Request != nil && (len(candidates) > 0 || c.underWay()):
		return Decision{}
	case len(candidates) > 0:
		advice := sentences(p.Explain().NextStep, c.adviceWithoutCure(p))
		return Decision{Objection: NoCureLeft.because("Every cure for partition %d has been tried. %s", p.ID, advice)}
	}
	return Decision{Objection: c.whyNoCure(p)}
}

// candidates returns the actions for a partition, in the order in which they are tried.
func (c Case) candidates(p health.Partition) []Action {
	first := c.firstCures(p)
	// A pause would only commit once more, and every partition with it.
	wentThrough := func(a Action) bool { return a.Commits() && a.Partition == p.ID && a.Segment != p.Segment }
	escalates := c.Request == nil && cures[p.Cause].cycle && len(first) > 0 && !slices.ContainsFunc(c.Tried, wentThrough)
	if !escalates {
		return first
	}
	wider := config.PauseResume
	// Where nothing consumes, only the resume cures. The pause would stop the healthy partitions, for as long as the deep store fails.
	if first[0].definition().validates && !c.OnlyCycle && (c.allows(config.Validate) || c.allows(config.Resume)) {
		wider = config.Resume
	}
	if c.allows(wider) { // a first cure that the config forbids gives way to a wider one that it allows
		first = where(first, func(a Action) bool { return c.allows(a.Remedy) })
	}
	return append(first, c.aim(wider, p))
}

func (c Case) whyNoCure(p health.Partition) Objection {
	cure, curable := cures[p.Cause]
	curable = curable && (!cure.needsPeer || hasLiveReplica(p))
	advice := Advise(c, p).NextStep
	switch {
	case c.Request.namesRemedy() && c.Request.Remedy == config.Reopen && !c.Request.AcceptLoss:
		return NotApplicable.because("reopen gives the segment up, and can lose records. To accept that, run %s.", c.heal(command.Remedy(config.Reopen), command.AcceptLoss))
	case c.Request.namesRemedy():
		return NotApplicable.because("%s can do nothing for partition %d as it is now. %s", c.Request.Remedy, p.ID, c.insteadOfNamedRemedy(p))
	case p.Cause == health.BadRecord:
		return c.leftToAPerson(p)
	case p.Status == health.Paused:
		return PausedByOthers.because("The topic of partition %d is paused. Whoever paused it must resume it.", p.ID)
	case curable && c.OnlyCycle:
		return NoSafeCure.because("Partition %d: pause/resume does not cure %s. %s", p.ID, p.Cause, advice)
	case curable:
		return NoSafeCure.because("Partition %d: a server still holds a segment that its peer has committed, which a reset cannot reach. %s", p.ID, advice)
	}
	return NoSafeCure.because("Partition %d: %s. %s", p.ID, p.Explain().Summary, advice)
}

func (c Case) aim(remedy config.Remedy, p health.Partition) Action {
	action := Action{Remedy: remedy, Partition: p.ID, Segment: p.Segment}
	if p.Status == health.StalledCommit {
		action.Cause = p.Cause
	}
	return action
}

// firstCures returns the narrowest actions for a partition: one, or one for each stalled replica.
func (c Case) firstCures(p health.Partition) []Action {
	lossless := c.losslessCures(p)
	if c.Request.acceptsLoss() {
		if lossy, found := c.lossyCure(p, lossless); found {
			return []Action{lossy}
		}
	}
	return lossless
}

func (c Case) losslessCures(p health.Partition) []Action {
	remedy, found := c.firstRemedy(p)
	switch {
	case !found, remedy == config.Reopen, remedy == config.RestartServer:
		return nil
	case remedy == config.Reset && p.Cause == health.BadRecord && !c.Request.namesRemedy():
		return c.passings(p)
	case remedy == config.Reset:
		if validation, isSafer := c.validationInsteadOfReset(p); isSafer {
			return []Action{validation}
		}
		return c.resets(p)
	case remedy == config.StandDown:
		return c.standDowns(p)
	case remedy == config.ForceCommit && !c.hasConsumingReplica(p):
		return nil
	case remedy == config.ForceCommit && !c.Request.namesRemedy() && c.mayChooseStandDown():
		return append(c.standDowns(p), c.aim(remedy, p))
	case remedy == config.FillPartition && p.Segment != "":
		return nil
	}
	return []Action{c.aim(remedy, p)}
}

func (c Case) firstRemedy(p health.Partition) (config.Remedy, bool) {
	cure, curable := cures[p.Cause]
	switch {
	case c.Request.namesRemedy():
		return c.Request.Remedy, true
	case p.Status == health.Paused:
		return "", false
	case p.Cause == health.BadRecord && (!passageOf(p).IsSet || !hasLiveReplica(p)): // a live peer with the old config would fail too
		return config.Reset, canPass(p)
	case p.Cause == health.ConsumerNotStarted && c.waitsForHelix(p) && !c.OnlyCycle:
		return config.Resume, true
	case p.Status == health.StalledCommit && !curable:
		return "", false
	case cure.needsPeer && !hasLiveReplica(p):
		return "", false
	case c.OnlyCycle:
		return config.PauseResume, cure.cycle || !curable
	}
	remedy := cmp.Or(cure.first, config.Reset) // with no cause, a person restarts a partition that is not stalled
	switch {
	case remedy == config.Reset && c.prefersCommit(p):
		return config.ForceCommit, true
	// Before 1.3, which is also when pauses got comments, validation starts a successor only as part of a resume.
	case p.Cause == health.NoSuccessor && !c.Pause.KeepsComments:
		return config.Resume, true
	}
	return remedy, true
}

// prefersCommit reports whether a live peer holds rows, which a replica that is reset would lack until it has read them.
// A reset also makes an upsert table's keys vanish meanwhile, and can let a dedup table's duplicates in.
func (c Case) prefersCommit(p health.Partition) bool {
	if p.Cause == health.BlockedByErrorSegment || !hasLiveReplica(p) {
		return false
	}
	return p.Uneven || !c.HoldsNothing(p.ID) || c.Config.Upsert || c.keysMatter()
}

func byOffset(a, b health.Replica) int {
	offsetOf := func(r health.Replica) (offset int64) {
		if r.Consumer != nil {
			offset, _ = r.Consumer.Offset.Number()
		}
		return offset
	}
	return cmp.Compare(offsetOf(a), offsetOf(b))
}

// resets go one replica at a time, and the one that has read least goes first, so that the fullest copy keeps answering queries.
func (c Case) resets(p health.Partition) []Action {
	curedByReset := func(f health.Finding) bool { return cures[f.Cause].resets() }
	onlyTheStalled := c.Request == nil || (p.Status == health.StalledCommit && curedByReset(p.Finding))
	var actions []Action
	for _, r := range slices.SortedStableFunc(slices.Values(p.Replicas), byOffset) {
		action := Action{Remedy: config.Reset, Partition: p.ID, Segment: p.Segment, Server: r.Server}
		switch {
		case c.Ideal.Newest[p.ID].Replicas[r.Server] != pinot.Consuming: // Pinot would answer 200 and do nothing
			continue
		case r.Cause == health.BlockedByErrorSegment:
			action.Cause = r.Cause
			action.Segment = r.ErrorSegment
		case r.Consumer != nil && r.Consumer.Segment != p.Segment: // it has a transition pending, or is the only copy of a pauseless commit
			continue
		case c.stalled(r.Finding) && curedByReset(r.Finding):
			action.Cause = r.Cause
		case onlyTheStalled:
			continue
		}
		actions = append(actions, action)
	}
	return actions
}

// hasConsumingReplica goes by the ideal state, so that replica may be dead.
func (c Case) hasConsumingReplica(p health.Partition) bool {
	return c.Ideal.Newest[p.ID].Count(pinot.Consuming) > 0
}

// hasLiveReplica reports whether some thread would notice a request to commit.
func hasLiveReplica(p health.Partition) bool {
	return p.Uneven || slices.ContainsFunc(p.Replicas, isLive)
}

func isLive(r health.Replica) bool {
	return r.Activity == health.Moving || r.Activity == health.Idle || r.Activity == health.Throttled
}
