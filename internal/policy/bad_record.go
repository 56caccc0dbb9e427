package policy

import (
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

func passageOf(p health.Partition) pinot.Passage {
	if p.Cause != health.BadRecord {
		return pinot.Passage{}
	}
	return p.Clue.Exception.Passage()
}

// canPass reports whether a consumer that starts after our change of the config, or after a person's, gets past the record.
func canPass(p health.Partition) bool { return passageOf(p).IsSet || passageOf(p).Patch != "" }

// passings has the reset that follows the change. One is enough: that replica commits, and the others download its copy.
func (c Case) passings(p health.Partition) []Action {
	resets := c.resets(p)
	if len(resets) == 0 {
		return nil
	}
	// A replica that drops the record ends its segment at a later offset. If Pinot had just chosen that one to commit, it tells it to discard its rows.
	waits := func(r health.Replica) bool {
		return r.Consumer != nil && !r.Consumer.Dead && r.Consumer.Segment == p.Segment
	}
	if peer, found := find(p.Replicas, waits); found && passageOf(p).DropsRows {
		resets = slices.Insert(resets, 0, Action{Remedy: config.Reset, Partition: p.ID, Segment: p.Segment, Server: peer.Server})
	}
	for i := range resets {
		resets[i].Cause = health.BadRecord
		resets[i].Passage = new(passageOf(p))
	}
	confirmed := slices.IndexFunc(resets, c.Request.permits) // another replica may have died since the plan
	return []Action{resets[max(0, confirmed)]}
}

// A reset alone would fail again, and a change of the config is never ours to choose.
func badRecordHasAPerson(c Case, a Action) Objection {
	p, _ := c.Partition(a.Partition)
	isFutile := a.Restarts() && !passageOf(p).IsSet && !c.Request.namesRemedy()
	if p.Cause != health.BadRecord || c.byHand || (c.Request.isAttended() && !isFutile) {
		return none
	}
	return c.leftToAPerson(p)
}

func (c Case) leftToAPerson(p health.Partition) Objection {
	advice := c.adviceOnBadRecord(p)
	return NeedsConfigChange.because("Partition %d has a record that no replica can build into its segment. %s", p.ID, sentences(advice.Why, advice.NextStep))
}

func (c Case) adviceOnBadRecord(p health.Partition) Advice {
	passage := passageOf(p)
	advice := Advice{Patch: passage.Patch}
	if passage.Setting != "" {
		advice.Why = "The way past it is to " + passage.Setting + ". " + passage.Effect
	}
	switch {
	case c.isInOlderSegment(p):
		advice.NextStep = "Change the table's config as check says. The segment has been closed, so then run Pinot's segment-level validation, which reads it again."
	case c.keysMatter():
		advice.NextStep = "This is a partial upsert or dedup table, where the usual cure would leave wrong rows. " + c.restartAdvice(p, "")
	case passage.IsSet:
		advice.NextStep = "The config has that change, but a consumer keeps the one that it started with. Run " + c.heal() + ", which reads the segment again, and asks."
	case passage.Patch != "":
		advice.NextStep = "Run " + c.heal() + ", which shows the change, asks, makes it and reads the segment again."
	case passage.Setting != "":
		advice.NextStep = "Change the table's filter as check says, and then run " + c.heal() + "."
	default:
		advice.NextStep = "No setting is known to pass this record. Filter such records out, or take the index that the exception names off its column. Then run " + c.heal(command.Remedy(config.Reset)) + "."
	}
	return advice
}

// changeFirst is what must come before a restart of a partition's servers, if anything.
func changeFirst(p health.Partition) string {
	if p.Cause != health.BadRecord || passageOf(p).IsSet {
		return ""
	}
	return "First make the change to the table's config that check prints."
}

// A pauseless table starts the next segment before it builds.
func (c Case) isInOlderSegment(p health.Partition) bool {
	return slices.ContainsFunc(p.Replicas, func(r health.Replica) bool {
		return r.Cause == health.ConsumerDead && r.Consumer != nil && r.Consumer.Segment != p.Segment
	})
}
