package notice

import (
	"fmt"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// Slack refuses a text object of more than 3,000 characters.
const maxTextLength = 2900

type message struct {
	Text   string  `json:"text"` // for previews
	Blocks []block `json:"blocks"`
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

// escape keeps a label such as <!channel> from calling the channel.
func escape(s string) string {
	if runes := []rune(escaper.Replace(s)); len(runes) > maxTextLength {
		return string(runes[:maxTextLength]) + "…"
	}
	return escaper.Replace(s)
}

// newMessage puts all that came from Pinot or from an alert in plain_text blocks, where Slack formats nothing.
func newMessage(headline, body, link string) message {
	m := message{Text: escape(headline)}
	for _, part := range []string{headline, body} {
		m.Blocks = append(m.Blocks, block{"section", text{Type: "plain_text", Text: escape(part)}})
	}
	if link != "" {
		m.Blocks = append(m.Blocks, block{"section", text{"mrkdwn", "<" + escape(link) + "|Timeline>", true}})
	}
	return m
}

var headlines = map[journal.Outcome]string{
	journal.Failed:  "%s could not be repaired",
	journal.Refused: "%s needs a person",
	journal.DryRun:  "%s would have been repaired (dry run)",
}

func describe(i journal.Incident, now time.Time) (headline, body string) {
	if !i.Open() && i.Outcome != journal.Healed && i.Notifications > 0 {
		if !i.Recovered {
			return i.Table + " no longer exists", "Its incident is closed."
		}
		trouble := "stall"
		if i.Freshness {
			trouble = "lag"
		}
		return i.Table + " is " + i.Well() + " again", "The " + trouble + " lasted " + cli.Short(i.Lasted(now)) + ", and the remediator did not end it."
	}
	lines := []string{i.Account()}
	if i.Cause != "" {
		lines = append(lines, fmt.Sprintf("Cause: %s (%s).", i.Cause.Explain().Summary, i.Cause))
	}
	if i.Proof != "" {
		lines = append(lines, "Proof: "+i.Proof+".")
	}
	if i.RowsBefore != nil && i.RowsAfter != nil {
		lines = append(lines, fmt.Sprintf("Broker rows: %d before, %d after.", *i.RowsBefore, *i.RowsAfter))
	}
	if i.Outcome == journal.Healed {
		lines = append(lines, "Time to heal: "+cli.Short(i.Closed.Sub(i.Opened))+".")
		return i.Table + " is " + i.Well() + " again", strings.Join(lines, "\n")
	}
	return fmt.Sprintf(headlines[i.Outcome], i.Table), strings.Join(lines, "\n")
}
