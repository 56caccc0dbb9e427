package cli

import (
	"encoding/json"
	"io"

	"github.com/pinot-guard/pinot-guard/internal/untrusted"
)

// Printable keeps text from elsewhere from steering a terminal.
func Printable(text string) string { return untrusted.Lines(text) }

// WriteJSON writes a value as one line. It also escapes the controls that encoding/json lets through to a terminal.
func WriteJSON(w io.Writer, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, untrusted.Line(string(text))+"\n")
	return err
}
