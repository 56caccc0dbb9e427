package policy

import (
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// A Case is all that a decision rests on. NewCase takes what every case needs, and the caller adds the rest in the order below.
// Two kinds of facts cost too much to read in advance. The policy names them, and refuses an action for as long as they are missing:
// ToExamine names the partitions that the Look must have examined, and ToSurvey the servers that Surveys must have.
type Case struct {
	*facts.Look
	Settings config.TableSettings
	// Window is how long the table was watched, unless WatchedEnough ended that. A freeze must have lasted that long.
	Window time.Duration

	// What is asked. The zero values stand for an alert of a stall.
	Symptom   Symptom
	Request   *Request // nil unless a person asks
	Suspect   string   // a server that an alert says is down or hangs
	OnlyCycle bool     // keep to the pause/resume cycle

	// What the remediator has done. The guards of a restart, and all brakes, need it.
	Tried       []Action     // the actions that this attempt has taken so far
	PastRepairs []PastRepair // the table's earlier ones for the same symptom, oldest first
	Fleet       Fleet

	// What only one remedy needs.
	Backfill Backfill          // for a skip
	Surveys  map[string]Survey // for a restart, by server

	byHand      bool // the decision is advice
	isLastCheck bool // a call follows the decision
}

// NewCase returns the case of a table that was watched for a window.
func NewCase(look *facts.Look, settings config.TableSettings, window time.Duration) Case {
	return Case{Look: look, Settings: settings, Window: window}
}

// ForAdvice returns the case of a table for a program that only advises.
func ForAdvice(look *facts.Look, settings config.TableSettings) Case {
	const longerThanACommit = 20 * time.Second
	c := NewCase(look, settings, longerThanACommit)
	c.byHand = true
	return c
}

// ForCall returns the case for the last decision before a call. By then a restart has waited for the other repairs.
func (c Case) ForCall() Case {
	c.isLastCheck = true
	return c
}
