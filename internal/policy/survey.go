package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Survey is what the restart of one server would meet beyond the table in hand. It ends at the first thing in the way.
type Survey struct {
	// Target is the pod or the service that would restart it, in words. Obstacle is why that would not.
	Target   string
	Obstacle Objection
	facts.Layout
	// Harm is what NeighbourObjection has found on any of the server's tables.
	Harm Objection
	// Stalled has, by table, the partitions that were stalled on the server anyway.
	Stalled map[string][]int
	// Unproved is what a person must know of the replays on those tables. Without a person, any of it is Harm.
	Unproved []string
	// Complete means that every table was looked at. What ended a survey early may have passed since.
	Complete bool
}

// surveyChecks run in order, and the first objection wins.
var surveyChecks = []func(Case, Survey) Objection{
	wayIsOpen,
	layoutWasRead,
	notShuttingDown,
	notTakenOutOfService,
	catchesUpBeforeServing,
	noOtherServerAway,
	noOtherServerSuspect,
	peersAnswer,
	noRebalanceAnywhere,
	noTableOnHold,
	noTableLostRows,
	neighboursAreSafe,
}

// notSurveyed stands until the server's other tables have been looked at. ToSurvey says when they must be.
var notSurveyed = EvidenceIncomplete.because("The other tables on the server have not been looked at. Try again in a moment.")

// A survey costs requests for every table of the cluster, so the brakes go before it.
func serverCanBeRestarted(c Case, a Action) Objection {
	survey, surveyed := c.Surveys[a.Server]
	if !surveyed {
		return cmp.Or(c.brakeObjection(a), notSurveyed)
	}
	objection := c.SurveyObjection(survey)
	if objection == none && !survey.Complete {
		return notSurveyed
	}
	return objection
}

// peersCanFollow spares a server a restart that would be for nothing, because that of its peer would be refused.
func peersCanFollow(c Case, a Action) Objection {
	for _, server := range c.serversToRestart(a)[1:] {
		a.Server = server
		if objection := serverCanBeRestarted(c, a); objection != none {
			return objection
		}
	}
	return none
}

// serversToRestart returns the action's server, and after it those without whose restart it cures nothing.
func (c Case) serversToRestart(a Action) []string {
	servers := []string{a.Server}
	if p, _ := c.Partition(a.Partition); c.needsItsKeysBack(p) {
		servers = append(servers, where(c.yetToRestart(p), func(server string) bool { return server != a.Server })...)
	}
	return servers
}

// ToSurvey returns a server whose survey is all that a restart lacks. Once that is done, it may name another.
func ToSurvey(c Case) (server string, found bool) {
	if c.TableObjection() != none || Decide(c).Action != nil {
		return "", false
	}
	for _, choice := range c.choices() {
		if choice.Action == nil || c.guardObjection(*choice.Action) != notSurveyed {
			continue
		}
		for _, server := range c.serversToRestart(*choice.Action) {
			if _, surveyed := c.Surveys[server]; !surveyed {
				return server, true
			}
		}
	}
	return "", false
}

// SurveyObjection says why a server may not be restarted, by what a survey has found so far.
func (c Case) SurveyObjection(s Survey) Objection {
	for _, check := range surveyChecks {
		if objection := check(c, s); objection != none {
			return objection
		}
	}
	return none
}

func wayIsOpen(_ Case, s Survey) Objection { return s.Obstacle }

func layoutWasRead(_ Case, s Survey) Objection {
	if s.Err != nil {
		return EvidenceIncomplete.because("A restart of %s needs to know every table of the cluster, and a read has failed: %v. Try again once it succeeds.", s.Server, s.Err)
	}
	return none
}

func notShuttingDown(_ Case, s Survey) Objection {
	if s.State.Restarting {
		return ServerRestarting.because("%s has been shut down, or is starting. Wait for it, or start it.", s.Server)
	}
	return none
}

func notTakenOutOfService(_ Case, s Survey) Objection {
	if s.Closed {
		return ServerRestarting.because("Someone has disabled %s, or closed it to queries. Whoever did must end that first.", s.Server)
	}
	return none
}

// A server that hangs is live to Pinot.
func noOtherServerSuspect(c Case, s Survey) Objection {
	for _, server := range c.Fleet.Restarts.Suspects {
		if slices.Contains(s.Others, server) {
			return OtherServerDown.because("An alert says that %s is down or hangs, so %s is not restarted. Bring it back first.", server, s.Server)
		}
	}
	return none
}

// Pinot does not notice a hang, and neither does a look at a table that is paused or offline.
func peersAnswer(_ Case, s Survey) Objection {
	if s.PeerErr != nil {
		return EvidenceIncomplete.because("A server that would answer in place of %s may hang: %v. Bring it back first, or let the remediator reach that port.", s.Server, s.PeerErr)
	}
	return none
}

func noOtherServerAway(_ Case, s Survey) Objection {
	if len(s.Away) > 0 {
		return OtherServerDown.because("%s is down, restarting or closed to queries, so %s is not restarted. Bring it back first.", s.Away[0], s.Server)
	}
	return none
}

func noRebalanceAnywhere(_ Case, s Survey) Objection {
	if len(s.Rebalancing) > 0 {
		return Rebalancing.because("A rebalance of %s is in progress, so no server is restarted. Wait until it has ended.", s.Rebalancing[0])
	}
	return none
}

func noTableOnHold(c Case, s Survey) Objection {
	coversOne := func(hold Hold) bool { return s.hasTable(hold.Tables.Match) }
	if hold := LongestHold(c.Fleet.Restarts.Holds, c.Time, coversOne); hold != nil {
		return OnHold.because("A restart of %s would touch a table that is on hold: %s. End that with %s.", s.Server, hold.Words(), hold.ReleaseCommand())
	}
	return none
}

func noTableLostRows(c Case, s Survey) Objection {
	for table := range c.Fleet.Restarts.Shortfalls {
		if s.hasTable(func(name string) bool { return name == table }) {
			return OtherTableStopped.because("A repair has lost rows of %s, and %s may hold the last copy. Save them, then run %s.", table, s.Server, command.Ack(table))
		}
	}
	return none
}

func (s Survey) hasTable(wanted func(name string) bool) bool {
	for table := range s.Shares {
		if wanted(table.Name) {
			return true
		}
	}
	return false
}

func neighboursAreSafe(_ Case, s Survey) Objection { return s.Harm }

// A Neighbour is any table that has a part on a server that is to be restarted, the table in hand too.
type Neighbour struct {
	Table  pinot.TypedTable
	Server string
	Share  pinot.Share
	// For is the table that the restart is for, and is empty for a restart that a person makes. Unless ForIsLive, the restart is only rehearsed.
	For       string
	ForIsLive bool
	// InHand marks that table.
	InHand bool
	// Asked is the request that the restart is for, if a person made one.
	Asked *Request
	// Case is about the table's ingestion. That of an offline table has an empty look.
	Case
}

// neighbourChecks run in order, and the first objection wins.
var neighbourChecks = []func(Neighbour) Objection{
	neighbourIsNotInDryRun,
	neighbourWasRead,
	neighbourHasItsTopics,
	anotherReplicaServes,
	anotherReplicaIsCurrent,
	noCommitInTrouble,
	segmentsCanBeReadAgain,
	replaysAreProved,
}

// Objection says what harm the restart could do to the table.
func (n Neighbour) Objection() Objection {
	objection := firstOf(neighbourChecks, n)
	if objection != none {
		objection.Detail = "A restart of " + n.Server + " would touch " + n.Table.String() + ". " + objection.Detail
	}
	return objection
}

// MayBeFleeting reports whether a routine commit can cause a neighbour's refusal, so that another look is worth taking.
func (r Refusal) MayBeFleeting() bool {
	return r == EvidenceIncomplete || r == CommitPending || r == OnlyReplica
}

// replayed also has the partitions of a paused table, which hold rows until the pause has drained.
func (n Neighbour) replayed() []health.Partition {
	if n.Pause.Disabled {
		return nil
	}
	return where(n.Verdict.Partitions, func(p health.Partition) bool { return n.ConsumesOn(p, n.Server) })
}

// ToExamine returns the partitions whose rows have yet to be counted.
func (n Neighbour) ToExamine() []int { return n.unexamined(n.replayed()) }

// StalledThere returns the partitions whose replica on the server is stalled by a fault of its own.
func (n Neighbour) StalledThere() []int {
	ownFault := func(r health.Replica) bool {
		return r.Server == n.Server && n.stalled(r.Finding) && r.Cause != health.ServerDown
	}
	return idsWhere(n.Verdict.Partitions, func(p health.Partition) bool { return slices.ContainsFunc(p.Replicas, ownFault) })
}

func neighbourWasRead(n Neighbour) Objection {
	if n.FailedRead != nil {
		return EvidenceIncomplete.because("A read of it has failed: %v. Try again once it succeeds.", n.FailedRead)
	}
	return tableWasRead(n.Case)
}

// isWhatTheRestartIsFor reports whether a partition has no live replica left, for a fault that takes this server's restart.
func (n Neighbour) isWhatTheRestartIsFor(p health.Partition) bool {
	curable := func(r health.Replica) bool { return r.Server == n.Server && curedByRestart(r) }
	takesRestart := n.InHand || n.needsItsKeysBack(p) || slices.ContainsFunc(p.Replicas, curable)
	return n.For != "" && takesRestart && slices.Contains(n.StalledThere(), p.ID) && !hasLiveReplica(p)
}

func anotherReplicaServes(n Neighbour) Objection {
	for id, segment := range n.Share.Sole {
		if p, _ := n.Partition(id); !n.isWhatTheRestartIsFor(p) {
			return OnlyReplica.because("No other server serves %s, so queries would lack its rows meanwhile. "+
				"Bring its other replica back or give it one, or restart the server yourself when that is acceptable.", segment)
		}
	}
	return none
}

func anotherReplicaIsCurrent(n Neighbour) Objection { return n.lacksCurrentPeer(n.readings()) }

// DoubtsPeers puts that question again, to consumers that were read after the look.
func (n Neighbour) DoubtsPeers(readings Readings) bool {
	isOwn := func(c pinot.Consumer) bool { return c.Server == n.Server }
	return !slices.ContainsFunc(readings.Now, isOwn) || n.lacksCurrentPeer(readings) != none
}

// Pinot sends queries to a replica whose thread has died, hangs or is still reading its segment again.
func (n Neighbour) lacksCurrentPeer(readings Readings) Objection {
	for _, p := range n.replayed() {
		own, peers, reported := consumersOn(n.Server, p.ID, readings.Now)
		isCurrent := func(peer pinot.Consumer) bool {
			return !peer.Dead && readings.keepsUp(peer, own) && !standsBehind(p, peer, own)
		}
		if reported && !n.isWhatTheRestartIsFor(p) && !slices.ContainsFunc(peers, isCurrent) {
			return OnlyReplica.because("No other replica of partition %d is consuming and up to date, so queries would lack its newest rows meanwhile. "+
				"Wait until that replica has caught up, or first run %s.", p.ID, command.Heal(n.Table.Name))
		}
	}
	return none
}

// On a slow stream, a consumer that hangs stays near its peer for long.
func standsBehind(p health.Partition, peer, own pinot.Consumer) bool {
	stands := func(r health.Replica) bool { return r.Server == peer.Server && r.Standing > 0 }
	reached, _ := peer.Offset.Number()
	wanted, _ := own.Offset.Number()
	return reached < wanted && slices.ContainsFunc(p.Replicas, stands)
}

var commitTroubles = []health.Cause{health.CommitsBlocked, health.CommitHalfFinished, health.PauselessCommitStuck, health.CommitFailing}

// A segment that is COMMITTING is not read again, and is not yet in the deep store either.
func noCommitInTrouble(n Neighbour) Objection {
	for _, p := range n.Verdict.Partitions {
		_, isThere := n.Ideal.Newest[p.ID].Replicas[n.Server]
		inTrouble := len(n.Committing[p.ID]) > 0 || (n.stalled(p.Finding) && slices.Contains(commitTroubles, p.Cause))
		if isThere && inTrouble {
			return CommitPending.because("Partition %d has a commit that has not finished. If that lasts, check the deep store and the controller's log.", p.ID)
		}
	}
	return none
}

// hasNothingToLose reports whether a partition has had no record since its segment was opened, however long ago that was.
func (n Neighbour) hasNothingToLose(p health.Partition) bool {
	isBusy := func(r health.Replica) bool { return r.Activity != health.Idle }
	return n.HoldsNothing(p.ID) && !slices.ContainsFunc(p.Replicas, isBusy)
}

func segmentsCanBeReadAgain(n Neighbour) Objection {
	for _, p := range n.replayed() {
		if n.hasNothingToLose(p) {
			continue
		}
		objection := n.replayObjection(p)
		if objection.Refusal.isAboutLoss() && hasLiveReplica(p) { // the way out that it names is for a partition that is stalled
			return objection.Refusal.because("Partition %d holds rows there that the stream may not give again. "+
				"Wait for its next commit, and the restart can go ahead.", p.ID)
		}
		if objection != none {
			return objection
		}
	}
	return none
}

// Unproved returns what is not proved of the replays that the restart brings on the table.
func (n Neighbour) Unproved() []string {
	var gaps []string
	for _, p := range where(n.replayed(), n.servesRows) {
		gaps = append(gaps, replay{n.evidenceOn(p), n.Server, true}.unproved(replayProofs)...)
	}
	return withoutRepeats(gaps)
}

func replaysAreProved(n Neighbour) Objection {
	gaps := n.Unproved()
	if len(gaps) == 0 || n.Asked.isAttended() {
		return none
	}
	wayOut := goOnUnproved(command.Heal(n.For))
	if n.For == "" {
		wayOut = "Supply the proof, or pause the table so that it commits its rows."
	}
	return ReplayUnproven.because("Nothing proves that its rows there would come back as they are. %s %s", strings.Join(gaps, " "), wayOut)
}
