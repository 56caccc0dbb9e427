package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// An Answer says whether a person may go on.
type Answer string

// Only Yes lets them.
const (
	Yes        Answer = "yes"
	No         Answer = "no"
	CannotTell Answer = "cannot_tell"
)

// A Clearance answers a person who restarts servers: may this one go down, or is it back?
type Clearance struct {
	Server  string    `json:"server"`
	Answer  Answer    `json:"answer"`
	Summary string    `json:"summary"`
	Reasons []Reason  `json:"reasons"`
	Checked time.Time `json:"checked,omitzero"`
	// Session is the server's with ZooKeeper, if it has one. A restart changes it.
	Session string `json:"session,omitempty"`
}

// A Reason stands against a yes. Its table is empty if it is about the server or the cluster.
type Reason struct {
	Table string `json:"table,omitempty"`
	Objection
}

func (r Reason) String() string {
	switch {
	case r.Table != "" && r.Refusal != "":
		return fmt.Sprintf("%s (%s): %s", r.Table, r.Refusal, r.Detail)
	case r.Table != "" || r.Refusal != "":
		return fmt.Sprintf("%s%s: %s", r.Table, r.Refusal, r.Detail)
	}
	return r.Detail
}

// isDoubt reports whether the reason shows no harm, and only that none was ruled out.
func (r Reason) isDoubt() bool { return r.Refusal == EvidenceIncomplete || r.Refusal == ReplayUnproven }

func newClearance(server string, reasons []Reason, now time.Time, summaries map[Answer]string) Clearance {
	c := Clearance{Server: server, Answer: No, Reasons: append([]Reason{}, reasons...), Checked: now}
	slices.SortStableFunc(c.Reasons, func(a, b Reason) int { return cmp.Compare(a.Table, b.Table) })
	switch {
	case len(reasons) == 0:
		c.Answer = Yes
	case len(where(reasons, Reason.isDoubt)) == len(reasons):
		c.Answer = CannotTell
	}
	c.Summary = summaries[c.Answer]
	return c
}

// MayRestart takes all that stands against a person's restart of a server.
func MayRestart(server string, reasons []Reason, now time.Time) Clearance {
	return newClearance(server, reasons, now, map[Answer]string{
		Yes:        "Yes: " + server + " may be restarted.",
		No:         "No: do not restart " + server + " now.",
		CannotTell: "Cannot tell whether " + server + " may be restarted.",
	})
}

// AlreadyDown is MayRestart for a server that has left ZooKeeper. It serves nothing, so its restart takes nothing away.
func AlreadyDown(server string, now time.Time) Clearance {
	c := MayRestart(server, nil, now)
	c.Summary = "Yes: " + server + " is down already."
	return c
}

// IsBack takes all that a server lacks after its start.
func IsBack(server string, reasons []Reason, now time.Time) Clearance {
	return newClearance(server, reasons, now, map[Answer]string{
		Yes:        "Yes: " + server + " has loaded its segments, keeps up with its peers and takes queries.",
		No:         "No: " + server + " has not caught up.",
		CannotTell: "Cannot tell whether " + server + " has caught up.",
	})
}

// Unread is the reason that a failed read gives.
func Unread(table string, err error) Reason {
	return Reason{table, EvidenceIncomplete.because("A read has failed: %v. Try again once it succeeds.", err)}
}

// Lacking is the reason for a server that is not back. what is as ServerGoal gives it.
func Lacking(table, what string) Reason {
	return Reason{table, Objection{Detail: strings.ToUpper(what[:1]) + what[1:] + "."}}
}

// clearanceChecks are those of surveyChecks that protect data. Holds, budgets and the gates bind only the remediator.
var clearanceChecks = []func(Case, Survey) Objection{
	notShuttingDown,
	consumersCatchUpFirst,
	noOtherServerAway,
	noOtherServerSuspect,
	peersAnswer,
	noRebalanceAnywhere,
	noTableLostRows,
	remediatorIsIdle,
}

// ReasonsOfLayout returns what stands against a person's restart, short of a look at each table.
func ReasonsOfLayout(l facts.Layout, fleet Fleet) (reasons []Reason) {
	if l.Err != nil {
		return []Reason{Unread("", l.Err)}
	}
	for _, check := range clearanceChecks {
		if objection := check(Case{Fleet: fleet}, Survey{Layout: l}); objection != none {
			reasons = append(reasons, Reason{Objection: objection})
		}
	}
	return reasons
}

func consumersCatchUpFirst(c Case, s Survey) Objection {
	isRealtime := func(table pinot.TypedTable) bool { return table.Type == pinot.RealtimeTable }
	if !slices.ContainsFunc(slices.Collect(maps.Keys(s.Shares)), isRealtime) {
		return none
	}
	objection := catchesUpBeforeServing(c, s)
	if s.StartupErr != nil {
		objection.Refusal = EvidenceIncomplete
	}
	return objection
}

// A repair may be about to take down the replica that would answer meanwhile.
func remediatorIsIdle(c Case, _ Survey) Objection {
	for _, lead := range c.Fleet.Restarts.Leads {
		if lead.InHand {
			return lead.awaited()
		}
	}
	if changing := c.Fleet.Restarts.Changing; changing > 0 {
		return TooManyRepairs.because("Some tables are being repaired (%d). Wait until that has ended.", changing)
	}
	return none
}

// Reason is for a restart that is for no table. Its Refusal is empty if the table has none.
func (n Neighbour) Reason() Reason {
	return Reason{n.Table.String(), firstOf(neighbourChecks, n)}
}

// BeyondGoal is for the partitions that CheckRecords passes over: those that are OFFLINE there, those with no peer,
// and those of a stream other than Kafka. Its Detail is empty if the server has reached the end of each.
func BeyondGoal(server string, table pinot.TypedTable, config pinot.TableConfig, ideal pinot.View, readings Readings) Reason {
	for _, id := range slices.Sorted(maps.Keys(ideal.Newest)) {
		segment := ideal.Newest[id]
		own, _, _ := consumersOn(server, id, readings.Now)
		_, knowsEnd := own.Upstream.Number()
		isAlone := segment.Count(pinot.Consuming) == 1
		switch {
		case segment.Replicas[server] == pinot.Offline:
			return Lacking(table.String(), fmt.Sprintf("its replica of partition %d is OFFLINE. Run %s", id, command.Heal(table.Name)))
		case segment.Replicas[server] != pinot.Consuming:
		case !config.StreamOf(id).IsKafka() || (isAlone && !knowsEnd):
			return Reason{table.String(), EvidenceIncomplete.because("Pinot does not say how far partition %d is behind. Look at the table's newest rows yourself.", id)}
		case isAlone && !readings.keepsUpWithStream(own):
			return Lacking(table.String(), fmt.Sprintf("it has only reached offset %s of %s in partition %d", own.Offset, own.Upstream, id))
		}
	}
	return Reason{}
}
