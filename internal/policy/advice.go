package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// Advice is a cure by a person's hand, so it comes from the same choice and the same guards as ours.
type Advice struct {
	// NextStep names no partition, segment or server, so a table has few different ones, and a metric may have it as a label.
	NextStep string
	// Calls are the commands that send the cure to Pinot, if the next step is to do that by hand.
	Calls []string
	// Patch is the change of the table's config that gets past a bad record, as a JSON Patch.
	Patch string
	// Why is the guard's own words, if one is in the way of the usual cure.
	Why string
}

// The advice that is not one remedy's, and names no command.
const (
	holdStill      = "do not reset, validate or pause the table, and do not restart its servers."
	waitForCommit  = "Change nothing in Pinot. A live replica holds the rows, and the others come back at its next commit."
	waitForSibling = "Do not restart the servers yet, and do not validate: another partition holds rows there that the stream may not give again. " +
		"Wait until that partition has committed, or follow its own next step if it is stalled. Then check the table again."
	restartCaveat = " A restart reads every table's consuming segments there again, so their streams and configs must still give the same rows. " +
		"By default, answers lack rows meanwhile."
)

// waysOut is the advice for each guard that a person can get out of the way.
var waysOut = map[Refusal]string{
	PausedByOthers:   "Change nothing while the table is paused.",
	TableDisabled:    "Change nothing while the table is disabled.",
	Rebalancing:      "Change nothing until the rebalance has ended.",
	TopicRemoved:     "A topic has been removed from the table's config. First put it back at its old position. Until then, do not reset, commit or pause the table, and do not restart its servers.",
	ServerRestarting: "Change nothing until the table's servers are all running.",
	CommitPending:    "Change nothing while a commit of the table is waiting. Check the deep store, and check the table again in five minutes.",
	StreamSlow:       "Change nothing until the stream answers quickly.",
	ErrorSegments:    "First reset the replica of the finished segment that is in ERROR, on that server only. Then check the table again.",
	MaySkipRecords:   "Do not validate, resume or commit yet: the table's stream settings would make Pinot jump over records. Turn its offset auto reset off, or with several topics set auto.offset.reset to smallest on the first.",
	AwaitingPeer:     "Change nothing: a live replica will hold every row in a moment, and Pinot lets it commit. Check the table again in three minutes.",
	MayRepeatRecords: "Do not validate or resume yet: that would read a deleted partition again, and could repeat records.",
	CannotDrain:      "Change nothing yet: a commit would reach a partition that has no live replica. Cure that one first.",
}

// Advise returns the next step for a partition, whatever the brakes and the settings for unattended repairs say.
func Advise(c Case, p health.Partition) Advice {
	c.Request = nil
	c.OnlyCycle = false
	c.Tried = nil
	c.byHand = true
	advice := c.cureByHand(p)
	advice.NextStep = sentences(p.Explain().NextStep, advice.NextStep)
	return advice
}

func sentences(first, second string) string { return strings.TrimSpace(first + " " + second) }

// AdviceOn is the next step for those who know only the cause, and not the table. The alerts add the command of check.
func AdviceOn(cause health.Cause) string {
	_, curable := cures[cause]
	if curable && cause != health.BadRecord || cause == health.ConsumerNotStarted || cause == health.BlockedByTransactions {
		return cause.Explain().NextStep + " Until check has named the cure that is safe, " + holdStill
	}
	return cause.Explain().NextStep
}

func (c Case) cureByHand(p health.Partition) Advice {
	if p.Status == health.DroppingRecords {
		return Advice{NextStep: "Once the table's config reads them, run " + command.Recover(c.Table) + "."}
	}
	if p.IsOnlyLate() && p.Late.Delay == health.TopicRateLimit {
		return Advice{NextStep: "To start this one's now, run " + c.healPartition(p.ID, command.Remedy(config.ForceCommit)) + " after the change."}
	}
	if p.Status != health.StalledCommit {
		return Advice{}
	}
	if objection := noTopicLeftBehind(c); objection != none {
		return Advice{NextStep: waysOut[TopicRemoved], Why: objection.Detail}
	}
	if p.Cause == health.BadRecord {
		return c.adviceOnBadRecord(p)
	}
	actions := c.firstCures(p)
	if isBlockedByTransactions(p) {
		actions = []Action{c.aim(config.ForceCommit, p)}
	}
	if len(actions) == 0 {
		return Advice{NextStep: c.adviceWithoutCure(p)}
	}
	action := actions[0]
	objection := cmp.Or(c.TableObjection(), c.guardObjection(action))
	if objection != none {
		step, why := c.adviceAround(objection, action, p)
		return Advice{NextStep: step, Why: why.Detail}
	}
	advice := Advice{NextStep: action.definition().advice(c, action)}
	for _, call := range action.Calls(c.Table, "") {
		advice.Calls = append(advice.Calls, call.Curl(c.Controller))
	}
	return advice
}

// adviceAround is for a cure that a guard refuses. It also returns the objection, if that adds to the advice.
func (c Case) adviceAround(objection Objection, action Action, p health.Partition) (string, Objection) {
	switch refusal := objection.Refusal; {
	case objection == notExamined:
		return c.askCheck(), none
	case objection == replayIsProved(c, action) && c.resetsBlindly(action) && c.needsSuccessor(p):
		return c.askHealForSuccessor(), none
	case objection == replayIsProved(c, action):
		return c.askHeal(), objection
	case refusal == SealsDropped:
		return "Do not commit yet: the segment has dropped records. Run " + c.heal() + ", which says how many, and asks.", objection
	case refusal == ReplicaStuck:
		return "Do not commit: a replica that is OFFLINE still has a consumer thread that does not end. " + c.adviceForStuck(p, ""), none
	case refusal.isAboutLoss():
		return c.giveUpRows(), objection
	case refusal == OrderSensitive:
		atRisk, _ := c.upsertValuesAtRisk(action)
		return "This is a partial or out-of-order upsert table, where the usual cure would leave wrong values. " + c.restartAdvice(atRisk, ""), none
	case refusal == ErrorSegments && c.Config.Dedup && !c.Settings.ReplayDedup:
		return "First restart the server on which a finished segment is in ERROR. Then check the table again." + restartCaveat, objection
	case refusal == DedupNotOptedIn:
		atRisk, _ := c.duplicatesAtRisk(action)
		return "This is a dedup table, where the usual cure could let duplicates in. " + c.restartAdvice(atRisk, ""), none
	}
	return cmp.Or(waysOut[objection.Refusal], "Change nothing until the table can be read in full, then check it again."), objection
}

// Such a consumer's thread is alive, and takes a request to commit. That cures it once a person has raised its fetch size.
func isBlockedByTransactions(p health.Partition) bool { return p.Cause == health.BlockedByTransactions }

// adviceWithoutCure is for a stall that no remedy of ours can reach, or that all have been tried on.
func (c Case) adviceWithoutCure(p health.Partition) string {
	switch {
	case p.Cause == health.BadRecord:
		return c.adviceOnBadRecord(p).NextStep
	case p.Cause == health.OffsetAheadOfStream:
		return c.waitForRecord()
	case p.Cause == health.OffsetBehindRetention:
		return c.giveUpRows()
	case p.Cause == health.PartitionMissing:
		return c.fillAdvice()
	case c.mayNeedRestart(p):
		return c.restartAdvice(p, "")
	}
	return ""
}

func (c Case) mayNeedRestart(p health.Partition) bool {
	return p.Status == health.StalledCommit && p.Cause != health.BadRecord && (cures[p.Cause].resets() || p.Cause == health.ConsumerNotStarted)
}

// siblings returns the other partitions that hold rows on the servers of a partition's stalled replicas.
func (c Case) siblings(p health.Partition) []health.Partition {
	servers := c.yetToRestart(p)
	return where(c.Verdict.Partitions, func(other health.Partition) bool {
		there := slices.ContainsFunc(other.Replicas, func(r health.Replica) bool { return slices.Contains(servers, r.Server) })
		return other.ID != p.ID && there && !c.HoldsNothing(other.ID)
	})
}

// wouldLoseRows takes a partition that a restart would replay along with the one that it is for.
func (c Case) wouldLoseRows(p health.Partition) bool {
	refusal := c.evidenceOn(p).objection().Refusal
	return refusal == StreamChanged || refusal == RecordsExpired || refusal == CopiesDiffer
}

// restartAdvice holds a restart to the guards of a replay, which it is. servers names them, or is empty.
func (c Case) restartAdvice(p health.Partition, servers string) string {
	return sentences(changeFirst(p), c.restartOrWhyNot(p, servers))
}

func (c Case) restartOrWhyNot(p health.Partition, servers string) string {
	if slices.ContainsFunc(c.siblings(p), c.wouldLoseRows) {
		return waitForSibling
	}
	segment := c.Ideal.Newest[p.ID]
	if wholly(segment, pinot.Offline) && !c.restartIsProved(p) {
		return "Do not validate. The cure is a restart of " + cmp.Or(servers, "the partition's servers") + ", before Pinot's own hourly validation replays the segment. " +
			c.restartUnproved() + " After the restarts, check the table again."
	}
	if wholly(segment, pinot.Offline) {
		return "Restart " + cmp.Or(servers, "the partition's servers") + " now, one at a time, before Pinot's own hourly validation replays the segment. " +
			"Only then run that validation for the table, or " + c.heal() + "." + restartCaveat
	}
	onlyOffline := p.Cause == health.SomeReplicasOffline && !slices.ContainsFunc(p.Replicas, func(r health.Replica) bool { return cures[r.Cause].resets() })
	objection := c.replayObjection(p)
	lacksEvidence := objection != none && !objection.Refusal.isAboutLoss()
	switch {
	case hasLiveReplica(p) && onlyOffline:
		return waitForCommit + " A replica that comes back can then hold wrong values, so restart its server after that commit, and before the next." + restartCaveat
	case objection == none && c.restartIsProved(p):
		return "Restart " + cmp.Or(servers, "the server of each stalled replica") + ", one at a time." + restartCaveat
	case lacksEvidence && c.underWay(): // check would advise the cure that has been tried
		return "Do not restart a server yet. " + objection.Detail
	case lacksEvidence:
		return c.askCheck()
	case hasLiveReplica(p):
		return waitForCommit
	case objection == none: // heal restarts no server unless the config names that remedy
		return "Do not reset the replica. The cure is a restart of " + cmp.Or(servers, "the server of each stalled replica") + ", one at a time. " + c.restartUnproved()
	}
	return c.giveUpRows()
}

// adviceForStuck is for a server that cannot let go of a segment. server names it, or is empty.
func (c Case) adviceForStuck(p health.Partition, server string) string {
	advice := "The cure is a restart of " + cmp.Or(server, "its server") + ", before the partition's next commit."
	switch {
	case slices.ContainsFunc(c.siblings(p), c.wouldLoseRows):
		return advice + " But another partition holds rows there that the stream cannot give again, so wait until that one has committed."
	case !c.restartIsProved(p):
		return advice + " " + c.restartUnproved()
	}
	return advice + restartCaveat
}

// restartIsProved holds every partition of this table on the stalled replicas' servers to the proof.
func (c Case) restartIsProved(p health.Partition) bool {
	servers := c.yetToRestart(p)
	if p.Uneven { // nothing shows which replica is stalled
		servers = slices.Collect(maps.Keys(c.Ideal.Newest[p.ID].Replicas))
	}
	return !slices.ContainsFunc(servers, func(server string) bool {
		restart := Action{Remedy: config.RestartServer, Partition: p.ID, Server: server}
		return len(c.unexamined(c.servedRowsReplayed(restart))) > 0 || len(c.unproved(restart)) > 0
	})
}
