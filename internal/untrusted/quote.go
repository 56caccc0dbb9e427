package untrusted

import (
	"regexp"
	"strings"
)

// The marks are a part of the text, so they last through wrapped errors, sentences and the journal.
const (
	OpeningMark = "⟦"
	ClosingMark = "⟧"
)

// Withheld stands for a quotation in an output that needs no key.
const Withheld = "[withheld]"

var withoutMarks = strings.NewReplacer(OpeningMark, "[", ClosingMark, "]")

// Quote marks a peer's free text, which may hold a record's values. The text cannot end its own quotation.
func Quote(text string) string {
	if text == "" {
		return ""
	}
	return OpeningMark + withoutMarks.Replace(Line(text)) + ClosingMark
}

// A quotation that was cut short ends with its line.
var quotation = regexp.MustCompile(OpeningMark + `[^\n` + ClosingMark + `]*` + ClosingMark + `?`)

// Public returns a text without its quotations. Every label, log line and notice goes through it.
func Public(text string) string {
	if !strings.Contains(text, OpeningMark) {
		return text
	}
	return quotation.ReplaceAllLiteralString(text, Withheld)
}

// PublicLine is Line of Public.
func PublicLine(text string) string { return Line(Public(text)) }
