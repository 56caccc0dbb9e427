package notice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/untrusted"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// Slack refuses a text object of more than 3,000 characters.
const maxTextLength = 2900

type message struct {
	Text   string  `json:"text"` // for previews
	Blocks []block `json:"blocks"`

	urgency urgency
	table   string // empty if it is about no one table
	// overtaken means that a later notice about the table is sent before this one.
	overtaken bool
	isDigest  bool
}

type block struct {
	Type string `json:"type"`
	Text text   `json:"text"`
}

type text struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Verbatim bool   `json:"verbatim,omitempty"`
}

var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// escape leaves out the quotations, and keeps a label such as <!channel> from calling the channel. Every text of a notice goes through it.
func escape(s string) string {
	s = untrusted.Lines(untrusted.Public(s))
	if runes := []rune(escaper.Replace(s)); len(runes) > maxTextLength {
		return string(runes[:maxTextLength]) + "…"
	}
	return escaper.Replace(s)
}

// newMessage puts all that came from Pinot or from an alert in plain_text blocks, where Slack formats nothing.
func newMessage(headline, body, link string) message {
	m := message{Text: escape(headline)}
	m.addPlain(headline, body)
	if link != "" {
		m.addLink(link, "Timeline")
	}
	return m
}

func (m *message) addPlain(sections ...string) {
	for _, section := range sections {
		m.Blocks = append(m.Blocks, block{"section", text{Type: "plain_text", Text: escape(section)}})
	}
}

func (m *message) addLink(link, label string) {
	m.Blocks = append(m.Blocks, block{"section", text{"mrkdwn", "<" + escape(link) + "|" + label + ">", true}})
}

const overtakenNote = "This notice was delayed. A newer one about the same table was sent before it."

var headlines = map[journal.Outcome]string{
	journal.Observing:  "is being looked at",
	journal.Repairing:  "is being repaired",
	journal.Failed:     "could not be repaired",
	journal.DryRun:     "would have been repaired (dry run)",
	journal.NotStalled: "was not repaired",
	journal.Done:       "was changed as a person asked",
}

var controlHeadlines = map[journal.ControlKind]string{
	journal.HoldControl:         "Repairs are on hold",
	journal.ReleaseControl:      "A hold was released",
	journal.HoldExpiredControl:  "A hold has expired",
	journal.StormControl:        "The storm brake ends early",
	journal.AckControl:          "A table was acknowledged",
	journal.HealAllControl:      "A person asked to heal all stalled tables",
	journal.HealAllEndedControl: "The healing of all stalled tables has ended",
}

// endedWithoutUs reports whether the news is that an incident is over, rather than its outcome.
// One that a person asked for closes with its outcome, unless it was interrupted before it had one.
func endedWithoutUs(i journal.Incident) bool {
	if i.Open() || i.Outcome == journal.Healed || i.Outcome == journal.Done {
		return false
	}
	return i.Notifications > 0 || i.Busy() || i.Outcome == journal.NotStalled
}

func onlyWaitsForRoom(i journal.Incident) bool {
	return i.Result() == journal.Refused && i.Refusal == policy.TooManyRepairs
}

func onlyWaitsForPeer(i journal.Incident) bool {
	return i.Result() == journal.Refused && i.Refusal == policy.AwaitingPeer
}

// An outcome is taken to need a person unless it is known not to.
func urgencyOf(i journal.Incident) urgency {
	harmless := []journal.Outcome{journal.Observing, journal.Repairing, journal.Healed, journal.DryRun, journal.NotStalled, journal.Done}
	needsNobody := slices.Contains(harmless, i.Result()) || onlyWaitsForRoom(i) || onlyWaitsForPeer(i) || i.Objection == policy.NoLongerStalled
	if endedWithoutUs(i) || (needsNobody && len(i.Losses) == 0) {
		return routine
	}
	return needsPerson
}

func describe(i journal.Incident, now time.Time) (headline, body string) {
	if endedWithoutUs(i) {
		return describeEnd(i, now)
	}
	lines := []string{i.Account()}
	if last := len(i.Attempts) - 1; last >= 0 && i.Attempts[last].By != "" && !i.Busy() {
		lines = append(lines, "Asked for by "+i.Attempts[last].By+".")
	}
	if i.Cause != "" {
		lines = append(lines, fmt.Sprintf("Cause: %s (%s).", i.Cause.Explain().Summary, i.Cause))
	}
	lines = append(lines, partitionLines(i)...)
	lines = append(lines, clueLines(i)...)
	if i.Proof != "" {
		lines = append(lines, "Proof: "+i.Proof+".")
	}
	if i.RowsBefore != nil && i.RowsAfter != nil {
		lines = append(lines, fmt.Sprintf("Broker rows: %d before, %d after.", *i.RowsBefore, *i.RowsAfter))
	}
	headline = cmp.Or(headlines[i.Result()], "needs a person")
	if i.HealedInPart() {
		headline = "is healed in part"
	} else if i.Outcome == journal.Healed {
		headline = "is " + i.Symptom().Wording().Over + " again"
		lines = append(lines, "Time to heal: at least "+cli.Short(i.Lasted(now))+", from the start of the "+i.Symptom().Wording().Name+".")
	}
	switch {
	case i.Step != nil && i.Step.Restart != nil:
		headline = "is being repaired by a restart of " + i.Step.Restart.Server
	case serverNotBack(i):
		headline = "needs a person, as a server did not come back from its restart"
	case i.Refusal == policy.RowsLost:
		headline = "has lost rows in a repair"
	case i.Outcome == journal.Healed && len(i.Losses) > 0:
		headline += ", but has lost records"
	case onlyWaitsForRoom(i):
		headline = "waits for its turn to be repaired"
	case onlyWaitsForPeer(i):
		headline = "waits for a live replica to take over"
	case i.Refusal == policy.ReplicaShort:
		headline = "needs a person, as a partition is a replica short"
	case i.Objection == policy.NoLongerStalled:
		headline = "no longer needed the repair"
	case i.Result() == journal.Refused && i.Refusal == policy.OnHold:
		headline = "needs a person, as its repairs are on hold"
	}
	return i.Table + " " + headline, strings.Join(lines, "\n")
}

func describeEnd(i journal.Incident, now time.Time) (headline, body string) {
	if i.Notifications == 0 {
		body = "The repair that a person asked for was not carried out."
		if len(i.Actions) > 0 {
			body = "The repair was not seen through to a proof."
		}
		if i.Recovered {
			body += " The table is " + i.Symptom().Wording().Over + "."
		}
		return i.Table + " was not repaired", body
	}
	if !i.Recovered {
		return i.Table + " was not seen to recover, and its incident is closed", cmp.Or(closingNote(i), "The remediator no longer watches it.")
	}
	ourPart := "the remediator did not end it"
	if acted := len(i.Actions) > 0 && !i.Rehearsed; acted {
		ourPart = "nothing proves that the remediator ended it"
	}
	return i.Table + " is " + i.Symptom().Wording().Over + " again", "The " + i.Symptom().Wording().Name + " lasted about " + cli.Short(i.Lasted(now)) + ", and " + ourPart + "." + i.BrokenServerNote()
}

// closingNote is why the incident was closed, if its timeline ends with that.
func closingNote(i journal.Incident) string {
	if len(i.Timeline) == 0 {
		return ""
	}
	if last := i.Timeline[len(i.Timeline)-1]; last.Kind == journal.NoteEvent && !last.Time.Before(i.Closed) {
		return last.Text
	}
	return ""
}
