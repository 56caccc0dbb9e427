package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Goal is what must come true of one partition before an action counts as a cure. HTTP 200 and row counts prove nothing.
type Goal struct {
	Partition int    `json:"partition"`
	Server    string `json:"server,omitempty"` // empty: every replica
	// Sequence is the least that the newest segment must have.
	Sequence int `json:"sequence"`
	// Offset is the one to pass. Cures rewind to the segment's start, and reading up to here again is not yet a cure.
	Offset *int64 `json:"offset,omitempty"`
	// ToEnd means that nobody knows where the replica stuck, so Offset becomes the stream's end as first seen afterwards.
	ToEnd   bool     `json:"to_end,omitempty"`
	Durable []string `json:"durable,omitempty"` // pauseless segments that must reach the deep store
	// Jump means that Offset is to be reached at once, so reading towards it is no progress.
	Jump bool `json:"jump,omitempty"`
}

// Goals says how to tell whether an action worked.
func Goals(c Case, a Action) []Goal {
	var goals []Goal
	for _, p := range c.reach(a) {
		alsoCured := a.Remedy == config.PauseResume && p.Segment != "" && (p.Status != health.StalledCommit || cures[p.Cause].cycle) ||
			p.Cause == health.AllReplicasOffline
		if a.Remedy == config.Skip {
			goals = append(goals, skipGoal(p))
		} else if p.ID == a.Partition || alsoCured {
			goals = append(goals, c.goal(a, p))
		}
	}
	return goals
}

func (c Case) goal(a Action, p health.Partition) Goal {
	g := Goal{Partition: p.ID, Server: a.Server, Sequence: p.Sequence, Durable: c.Committing[p.ID]}
	sealed := p.Segment != "" && c.Ideal.Newest[p.ID].Count(pinot.Consuming) == 0
	if a.commits() || sealed || p.Cause == health.CommitHalfFinished {
		g.Sequence++
	}
	for _, r := range p.Replicas {
		if a.Server != "" && r.Server != a.Server {
			continue
		}
		if r.Consumer == nil {
			g.ToEnd = g.ToEnd || r.Status == health.StalledCommit
		} else if offset, ok := r.Consumer.Offset.Number(); ok && (g.Offset == nil || offset > *g.Offset) {
			g.Offset = &offset
		}
		// A thread that died at its flush threshold died building, and only a commit shows that it no longer does.
		if r.Cause == health.ConsumerDead && c.atThreshold(p, r) {
			g.Sequence = p.Sequence + 1
		}
	}
	return g
}

func (c Case) atThreshold(p health.Partition, r health.Replica) bool {
	segment := c.Segments[p.Segment]
	start, _ := segment.Start.Number()
	offset, _ := r.Consumer.Offset.Number()
	return segment.FlushRows > 0 && offset-start >= segment.FlushRows
}

// Progress is how far the goals have been met.
type Progress struct {
	Healed bool
	// Advancing means that an unmet goal's replica is moving. It is not given up on, or escalated, meanwhile.
	Advancing bool
	// Text is the proof, or what is still missing.
	Text string
}

// Check holds a look against the goals. It fixes the Offset of those that are ToEnd.
func Check(goals []Goal, look *observe.Look) Progress {
	if look.Failure != "" {
		return Progress{Text: "the table could not be read: " + look.Error}
	}
	const mostProofs = 4
	var proofs []string
	result := Progress{Healed: true}
	for i := range goals {
		progress := goals[i].check(look)
		result.Advancing = result.Advancing || progress.Advancing
		if result.Healed && !progress.Healed {
			result.Healed, result.Text = false, progress.Text
		}
		proofs = append(proofs, progress.Text)
	}
	if result.Healed {
		if result.Text = strings.Join(proofs[:min(len(proofs), mostProofs)], "; "); len(proofs) > mostProofs {
			result.Text += fmt.Sprintf("; and likewise %d more partitions", len(proofs)-mostProofs)
		}
	}
	return result
}

func (g *Goal) check(look *observe.Look) Progress {
	missing := func(format string, args ...any) Progress {
		return Progress{Text: fmt.Sprintf("partition %d ", g.Partition) + fmt.Sprintf(format, args...)}
	}
	i := slices.IndexFunc(look.Verdict.Partitions, func(p health.Partition) bool { return p.ID == g.Partition })
	if i < 0 || len(look.Verdict.Partitions[i].Replicas) == 0 {
		return missing("has no consuming segment")
	}
	p := look.Verdict.Partitions[i]
	replicas := slices.DeleteFunc(slices.Clone(p.Replicas), func(r health.Replica) bool { return g.Server != "" && r.Server != g.Server })
	if len(replicas) == 0 {
		return missing("is no longer on %s", g.Server)
	}
	for _, segment := range g.Durable {
		if look.Gap != nil || slices.Contains(look.Committing[p.ID], segment) {
			return missing("still has %s COMMITTING", segment)
		}
	}
	result := Progress{Healed: true}
	var proofs []string
	for _, r := range replicas {
		proof, met := g.checkReplica(p, r)
		// A peer that was never stuck goes on moving whether or not the cure works.
		result.Advancing = result.Advancing || !met && !g.Jump && r.Activity == health.Moving && (p.Sequence >= g.Sequence || g.Server != "" && g.behind(r))
		if !met && result.Healed {
			result.Healed, result.Text = false, missing("%s", proof).Text
		}
		proofs = append(proofs, proof)
	}
	if result.Healed {
		result.Text = fmt.Sprintf("partition %d, %s: %s", p.ID, p.Segment, strings.Join(proofs, ", "))
	}
	return result
}

func (g *Goal) behind(r health.Replica) bool {
	offset, _ := r.Consumer.Offset.Number()
	return g.Offset != nil && offset <= *g.Offset
}

func (g *Goal) checkReplica(p health.Partition, r health.Replica) (string, bool) {
	if p.Sequence < g.Sequence {
		return fmt.Sprintf("is still on %s", p.Segment), false
	}
	if r.Consumer == nil || r.Consumer.Dead || r.Consumer.Sequence < g.Sequence {
		return "is not being read by " + r.Server, false
	}
	if g.ToEnd && r.Upstream != nil {
		g.Offset, g.ToEnd = new(*r.Upstream-1), false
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
