package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Goal is what must come true of one partition before an action counts as a cure. HTTP 200 and a table's row count prove nothing.
type Goal struct {
	Partition int    `json:"partition"`
	Server    string `json:"server,omitempty"` // empty: every replica
	// Sequence is the least that the newest segment must have.
	Sequence int `json:"sequence"`
	// Offset is the one to pass. Cures rewind to the segment's start, and reading up to here again is not yet a cure.
	Offset *int64 `json:"offset,omitempty"`
	// ToEnd means that nobody knows where the replica stuck, so Offset becomes the stream's end as first seen afterwards.
	ToEnd   bool     `json:"to_end,omitempty"`
	Durable []string `json:"durable,omitempty"` // pauseless segments that must reach the deep store, and be loaded
	// Jump means that Offset is to be reached at once, so reading towards it is no progress.
	Jump bool `json:"jump,omitempty"`
	// Rows is the count to pass within the segment of Sequence, where no offset is known.
	Rows int64 `json:"rows,omitempty"`
	// Blameless means that no record was blamed before the action. If one is afterwards, the second try has failed too.
	Blameless bool `json:"blameless,omitempty"`
	// Out means that the replica is not to consume, but to have left the segment of Sequence.
	Out bool `json:"out,omitempty"`
	// OrChildren marks the last shard of a Kinesis table. If it is closed, it gets no next segment, and shards with higher ids take over.
	OrChildren bool `json:"or_children,omitempty"`
}

// Goals says how to tell whether an action worked.
func Goals(c Case, a Action) []Goal {
	var goals []Goal
	for _, p := range c.reached(a) {
		if goal, wanted := a.definition().goal(c, a, p); wanted {
			goals = append(goals, goal)
		}
	}
	return goals
}

// GoalsAfterStrayPause is for a pause of ours that the journal knew nothing of: every partition must consume again.
func GoalsAfterStrayPause(look *facts.Look) []Goal {
	var goals []Goal
	for _, p := range look.Verdict.Partitions {
		if p.Segment != "" && p.Status != health.Paused {
			goals = append(goals, Goal{Partition: p.ID, Sequence: p.Sequence})
		}
	}
	return goals
}

// cureGoal is for the partition that an action is aimed at, and for those that its validation cures on the way.
func cureGoal(c Case, a Action, p health.Partition) (Goal, bool) {
	alsoCured := a.definition().validates && p.Cause == health.AllReplicasOffline
	return c.consumingAgain(a, p), p.ID == a.Partition || alsoCured
}

// pauseResumeGoal is for every partition that the pause stopped, or that the resume should cure.
func pauseResumeGoal(c Case, a Action, p health.Partition) (Goal, bool) {
	incurable := p.Status == health.StalledCommit && !cures[p.Cause].cycle
	shouldResume := p.Segment != "" && !incurable
	return c.consumingAgain(a, p), p.ID == a.Partition || shouldResume
}

// validationGoal is met, where a segment is given up, by a new segment that has been read to the end. The old segment's offsets may be of another stream.
func validationGoal(c Case, a Action, p health.Partition) (Goal, bool) {
	if a.drops(p) {
		return Goal{Partition: p.ID, Sequence: p.Sequence + 1, ToEnd: true}, true
	}
	return cureGoal(c, a, p)
}

func (c Case) consumingAgain(a Action, p health.Partition) Goal {
	g := Goal{Partition: p.ID, Server: a.Server, Sequence: p.Sequence, Durable: c.Committing[p.ID]}
	sealed := p.Segment != "" && !c.hasConsumingReplica(p)
	if a.Commits() || sealed || p.Cause == health.CommitHalfFinished {
		g.Sequence = p.Sequence + 1
	}
	g.Blameless = p.Cause == health.ConsumerDead
	g.OrChildren = p.Cause == health.NoSuccessor && c.Config.StreamOf(p.ID).Type == "kinesis"
	for _, r := range a.targets(p) {
		if r.Consumer == nil {
			g.ToEnd = g.ToEnd || r.Status == health.StalledCommit
			if r.Cause == health.ConsumerDead { // it went silent at its build
				g.Sequence = p.Sequence + 1
			}
			if r.Cause == health.ConsumerFrozen && g.Sequence == p.Sequence {
				g.Rows = pinot.Fullest(c.Rows[p.Segment]).Rows
			}
			continue
		}
		g.mustPass(r)
		// A thread that died at its flush threshold died building, and only a commit shows that it no longer does.
		if (r.Cause == health.ConsumerDead || a.Passage != nil) && c.IsAtFlushThreshold(p, r) {
			g.Sequence = p.Sequence + 1
		}
	}
	if g.Offset != nil { // a stalled peer can only be stood down once its rows are here too
		for _, peer := range stalledConsumers(p) {
			g.mustPass(peer)
		}
	}
	return g
}

func stalledConsumers(p health.Partition) []health.Replica {
	return where(p.Replicas, func(r health.Replica) bool { return r.Status == health.StalledCommit && r.Consumer != nil })
}

func (g *Goal) mustPass(r health.Replica) {
	offset, numeric := r.Consumer.Offset.Number()
	ofAnotherStream := r.Upstream != nil && offset > *r.Upstream && r.Activity != health.Moving
	if numeric && !ofAnotherStream && (g.Offset == nil || offset > *g.Offset) {
		g.Offset = &offset
	}
}

// Progress is how far the goals have been met.
type Progress struct {
	Healed bool
	// OnlyPrepared means that the step has worked, and that it takes another to cure the partition.
	OnlyPrepared bool
	// Advancing means that an unmet goal's replica is moving. It is not given up on, or escalated, meanwhile.
	Advancing bool
	// Relapsed means that a replica has stalled again, after a commit or at a bad record. Waiting is of no use.
	Relapsed bool
	// Text is the proof, or what is still missing.
	Text string
}

// Check holds a look against the goals. It fixes the Offset of those that are ToEnd.
func Check(goals []Goal, look *facts.Look) Progress {
	if look.Failure != "" {
		return Progress{Text: "the table could not be read: " + look.Error}
	}
	if len(goals) == 0 {
		return Progress{Text: "no partition was seen that should consume"}
	}
	parts := make([]Progress, len(goals))
	for i := range goals {
		parts[i] = goals[i].check(look)
	}
	result, proofs := allOf(parts)
	if !result.Healed {
		return result
	}
	const mostProofs = 4
	result.Text = strings.Join(proofs[:min(len(proofs), mostProofs)], "; ")
	if more := len(proofs) - mostProofs; more > 0 {
		result.Text += fmt.Sprintf("; and likewise %d more partitions", more)
	}
	return result
}

// allOf is healed if every part is, and then gives their texts. Otherwise it has the text of the first part that is not.
func allOf(parts []Progress) (whole Progress, proofs []string) {
	whole.Healed = true
	for _, part := range parts {
		whole.Advancing = whole.Advancing || part.Advancing
		whole.Relapsed = whole.Relapsed || part.Relapsed
		if whole.Healed && !part.Healed {
			whole.Healed = false
			whole.Text = part.Text
		}
		proofs = append(proofs, part.Text)
	}
	return whole, proofs
}

func (g *Goal) check(look *facts.Look) Progress {
	subject := fmt.Sprintf("partition %d ", g.Partition)
	p, isJudged := look.Partition(g.Partition)
	if children := g.ofChildShards(look); !isJudged && len(children) > 0 {
		return Check(children, look)
	}
	if len(p.Replicas) == 0 {
		return Progress{Text: subject + "has no consuming segment"}
	}
	replicas := Action{Server: g.Server}.targets(p)
	if len(replicas) == 0 {
		return Progress{Text: subject + "is no longer on " + g.Server}
	}
	if g.Out {
		return g.checkOut(look, p)
	}
	for _, segment := range g.Durable {
		if look.FailedRead != nil || slices.Contains(look.Committing[p.ID], segment) {
			return Progress{Text: subject + "still has " + segment + " COMMITTING"}
		}
		if states := look.Followed[segment]; len(states.Replicas) == 0 || !wholly(states, pinot.Online) {
			return Progress{Text: subject + "has " + segment + " in the deep store, but its servers have not loaded it"}
		}
	}
	isOfflineAgain := p.Cause == health.AllReplicasOffline && p.Sequence >= g.Sequence
	if isOfflineAgain && look.Config.StreamOf(p.ID).StopsAtUndecodable {
		return Progress{Relapsed: true, Text: subject + "is OFFLINE again, as after a record that cannot be decoded under stopOnDecodeError"}
	}
	if p.Uneven && p.Status != health.StalledCommit { // the next looks show whether the other replica needs a cure too
		return Progress{Text: subject + "has a replica that has yet to follow its peer"}
	}
	var parts []Progress
	for _, r := range replicas {
		text, met := g.checkReplica(p, r)
		if isSilent(r) && p.Sequence >= g.Sequence && !look.Config.StreamOf(p.ID).IsKafka() {
			text, met = g.checkByRows(p, r, pinot.Fullest(look.Rows[p.Segment]).Rows)
		}
		parts = append(parts, Progress{Healed: met, Advancing: !met && g.approachedBy(p, r), Relapsed: g.hasRelapsed(p, r), Text: text})
	}
	result, proofs := allOf(parts)
	if result.Healed {
		result.Text = fmt.Sprintf("partition %d, %s: %s", p.ID, p.Segment, strings.Join(proofs, ", "))
	} else {
		result.Text = subject + result.Text
	}
	return result
}

func (g *Goal) ofChildShards(look *facts.Look) (goals []Goal) {
	for _, p := range look.Verdict.Partitions {
		if g.OrChildren && p.ID > g.Partition {
			goals = append(goals, Goal{Partition: p.ID})
		}
	}
	return goals
}

func (g *Goal) checkOut(look *facts.Look, p health.Partition) Progress {
	hasLeft := !look.ConsumesOn(p, g.Server) && !look.IsStillDropping(p, g.Server) && look.External.Newest[p.ID].Replicas[g.Server] != pinot.Error
	if !hasLeft && p.Sequence == g.Sequence {
		return Progress{Text: fmt.Sprintf("%s has not let go of %s", g.Server, p.Segment)}
	}
	return Progress{Healed: true, Text: fmt.Sprintf("%s no longer serves a stale copy of partition %d", g.Server, p.ID)}
}

func (g *Goal) hasRelapsed(p health.Partition, r health.Replica) bool {
	const longerThanAStart = 30 * time.Second
	inNextSegment := g.Server == "" && p.Sequence >= g.Sequence && r.Consumer != nil && r.Consumer.Segment == p.Segment
	if hasDiedAgain := p.Cause == health.BadRecord && g.Blameless; hasDiedAgain {
		return true
	}
	return inNextSegment && r.Cause == health.ConsumerFrozen && r.For >= longerThanAStart && hasLiveReplica(p)
}

// approachedBy reports whether a replica's moving brings the goal nearer. A peer that was never stuck moves whether or not the cure works.
func (g *Goal) approachedBy(p health.Partition, r health.Replica) bool {
	if g.Jump || r.Activity != health.Moving {
		return false
	}
	if r.Consumer == nil {
		return g.Server != ""
	}
	offset, _ := r.Consumer.Offset.Number()
	replaying := g.Server != "" && (g.ToEnd || (g.Offset != nil && offset <= *g.Offset))
	return replaying || p.Sequence >= g.Sequence
}

// checkByRows is for a stream of which Pinot reports no consumer. Every cure leaves the replica with no rows, so any that it holds are new.
// But one that froze may freeze again at the same record.
func (g *Goal) checkByRows(p health.Partition, r health.Replica, fullest int64) (string, bool) {
	if g.Rows > 0 && p.Sequence == g.Sequence && fullest <= g.Rows {
		return fmt.Sprintf("has %d rows on %s, not yet more than %d", fullest, r.Server, g.Rows), false
	}
	if *r.Rows == 0 || r.Status == health.StalledCommit {
		return "has read no new row on " + r.Server, false
	}
	return fmt.Sprintf("%s has read %d rows", r.Server, *r.Rows), true
}

func (g *Goal) checkReplica(p health.Partition, r health.Replica) (string, bool) {
	if p.Sequence < g.Sequence {
		return fmt.Sprintf("is still on %s", p.Segment), false
	}
	if r.Consumer == nil || r.Consumer.Dead || r.Consumer.Sequence < g.Sequence {
		return "is not being read by " + r.Server, false
	}
	if g.ToEnd && r.Upstream != nil {
		g.Offset = new(*r.Upstream - 1)
		g.ToEnd = false
	}
	offset, numeric := r.Consumer.Offset.Number()
	switch {
	case r.Status == health.StalledCommit && r.Cause != health.CommitFailing:
		return fmt.Sprintf("stands at offset %s on %s (%s)", r.Consumer.Offset, r.Server, r.Cause), false
	case r.Activity == health.Idle:
		return fmt.Sprintf("%s is at offset %s with nothing left to read", r.Server, r.Consumer.Offset), true
	case numeric && g.Offset != nil && offset > *g.Offset:
		return fmt.Sprintf("%s is at offset %d, past %d", r.Server, offset, *g.Offset), true
	case numeric && g.Offset != nil:
		return fmt.Sprintf("is at offset %d on %s, not yet past %d", offset, r.Server, *g.Offset), false
	case r.Activity == health.Moving: // these offsets have no order, or none was known to pass
		return fmt.Sprintf("%s has moved on to offset %s", r.Server, r.Consumer.Offset), true
	}
	return "has not moved on " + r.Server, false
}
