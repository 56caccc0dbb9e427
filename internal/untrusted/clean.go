// Package untrusted handles text that others wrote: Pinot, Kafka, a proxy, or a table's author.
// Such text must not steer what shows it, and its free part must not reach a reader who has no key.
package untrusted

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line returns text that makes no line of its own, steers no terminal, and reorders nothing.
// A line break or a tab becomes a space. Any other control is spelled out, as in \u202e, so that two names stay different.
func Line(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, steers) {
		return text
	}
	var line strings.Builder
	for _, r := range text {
		switch {
		case r == '\n', r == '\r', r == '\t':
			line.WriteByte(' ')
		case steers(r):
			fmt.Fprintf(&line, `\u%04x`, r)
		default:
			line.WriteRune(r)
		}
	}
	return line.String()
}

// Lines is Line for a text whose line breaks are our own. Encoded JSON keeps its meaning.
func Lines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Line(line)
	}
	return strings.Join(lines, "\n")
}

// The joiners are left alone, as emoji and several scripts need them.
func steers(r rune) bool {
	if r <= unicode.MaxLatin1 {
		return unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
