// Package pausenote is the comment that the remediator leaves on a pause, or beside Pinot's auto reset during a skip.
// It says whose doing that is and when it should be over: to a person, to the exporter, and to a remediator that has lost its journal.
package pausenote

import (
	"fmt"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// Pinot stores the comment, so later releases must go on reading this form.
const format = "pinot-guard installation=%s token=%s deadline=%s"

// A Note is one pause's comment. Its texts hold no spaces.
type Note struct {
	Installation string    `json:"installation"`
	Token        string    `json:"token"`
	Deadline     time.Time `json:"deadline"`
}

func (n Note) String() string {
	return fmt.Sprintf(format, n.Installation, n.Token, n.Deadline.UTC().Format(time.RFC3339))
}

// Of returns the note on a pause, if a remediator made the pause and nobody has added to the comment.
func Of(pause pinot.Pause) (Note, bool) {
	if !pause.Active || pause.Reason != pinot.ReasonAdministrative {
		return Note{}, false
	}
	return parse(pause.Comment)
}

// OfSkip returns the note that a remediator leaves in a table's config for as long as it has Pinot's auto reset on.
func OfSkip(config pinot.TableConfig) (Note, bool) {
	if len(config.Streams) == 0 || config.Streams[0].AutoResetNote == "" {
		return Note{}, false
	}
	return parse(config.Streams[0].AutoResetNote)
}

func parse(text string) (Note, bool) {
	var n Note
	var deadline string
	_, err := fmt.Sscanf(text, format, &n.Installation, &n.Token, &deadline)
	if err == nil {
		n.Deadline, err = time.Parse(time.RFC3339, deadline)
	}
	return n, err == nil && n.String() == text
}
