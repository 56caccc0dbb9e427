package engine_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// A score counts what has happened in some runs.
type score map[tally]int

type tally string

// What was done to the remediator, and what it did.
const (
	runsPlayed         tally = "runs"
	runsWithOneReplica tally = "runs with one replica"
	ourStandDowns      tally = "we: stand-downs"
	replicasLeftOut    tally = "we: replicas left out of routing"
	provedReplays      tally = "we: proved replays"
	finishedReplays    tally = "we: proved replays whose rows were back before the next fault"
	delayedReplays     tally = "we: proved replays that were held up by a second fault, which no consumer had met"
	refusalsUnproved   tally = "we: refusals for want of proof"
	ourPauses          tally = "we: pauses"
	ourResets          tally = "we: resets"
	ourCommits         tally = "we: forced commits"
	ourValidations     tally = "we: validations"
	ourHeals           tally = "we: heals"
	refusalsOverLoss   tally = "we: refusals to lose records"
	refusalsOverKeys   tally = "we: refusals to spoil upsert values"
	rowsLostNotices    tally = "we: notices of rows_lost"
	budgetsUsedUp      tally = "we: budgets used up"
	rescuedPauses      tally = "we: pauses lifted with no journal"

	processKills       tally = "fault: kills of the remediator"
	lostReplies        tally = "fault: lost replies"
	personsPauses      tally = "fault: pauses by a person"
	failedReads        tally = "fault: failed reads of Pinot"
	failedQueries      tally = "fault: failed queries"
	failedKafkaReads   tally = "fault: failed reads of Kafka"
	youngTopics        tally = "fault: topics made again, young"
	longTopics         tally = "fault: topics made again, long"
	expiries           tally = "fault: expiries"
	filterEdits        tally = "fault: edits of the filter"
	clockFilters       tally = "fault: filters that read the clock"
	unrelatedEdits     tally = "fault: edits that change no row"
	lastingCauses      tally = "fault: causes that stay on"
	proxyFailures      tally = "fault: spells of 404 from a proxy"
	changesNotFound    tally = "fault: changes answered with 404"
	serverRestarts     tally = "fault: server restarts"
	lostJournals       tally = "fault: journals lost"
	restoredJournals   tally = "fault: journals restored"
	unreadableJournals tally = "fault: journals unreadable"
	hungWrites         tally = "fault: writes that hang"
	failedWrites       tally = "fault: writes that fail"
)

// The excuses. The first two count each time, and the others once for a partition in a run.
const (
	pauseRaces    tally = "excused: a person paused between our read and our call"
	stuckInReplay tally = "excused: rows_lost for a replica that stuck again before it had read its rows"
	harmByFault   tally = "excused: a fault, or a person's resume, did the harm"
	harmByPinot   tally = "excused: Pinot did the harm by itself"
	harmAfterLook tally = "excused: a fault landed inside a repair, after our last look"
	shorterTopic  tally = "limit: no Kafka access, no rows, and a topic made again that ends before the start offset; the cure began at its end"
)

func (s score) add(other score) {
	for what, n := range other {
		s[what] += n
	}
}

func (s score) String() string {
	var text strings.Builder
	for _, what := range slices.Sorted(maps.Keys(s)) {
		fmt.Fprintf(&text, "\n%7d %s", s[what], what)
	}
	return text.String()
}

func (s score) checkNotTame(t *testing.T) {
	common := []tally{
		ourPauses, ourResets, ourCommits, ourValidations, ourHeals, refusalsOverLoss, refusalsOverKeys, budgetsUsedUp,
		runsWithOneReplica, ourStandDowns, refusalsUnproved,
		filterEdits, clockFilters, unrelatedEdits, lastingCauses, proxyFailures, changesNotFound,
		processKills, lostReplies, personsPauses, failedReads, failedQueries, failedKafkaReads,
		youngTopics, longTopics, expiries, serverRestarts,
		lostJournals, restoredJournals, unreadableJournals, hungWrites, failedWrites,
	}
	occasional := []tally{provedReplays, finishedReplays}
	rare := []tally{replicasLeftOut, rowsLostNotices, rescuedPauses}
	atLeastOnceIn := func(runs int, tallies []tally) {
		for _, what := range tallies {
			if least := s[runsPlayed] / runs; s[what] < least {
				t.Errorf("the runs were too tame to show anything: %d of %q, want %d", s[what], what, least)
			}
		}
	}
	atLeastOnceIn(20, common)
	atLeastOnceIn(40, occasional)
	atLeastOnceIn(1000, rare)
}
