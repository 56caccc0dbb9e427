package restart

import (
	"strings"
	"unicode"
)

const longestExcerpt = 300

// excerpt makes a peer's text fit for a log line or a notice: one short line of printable characters.
func excerpt(text string) string {
	printable := strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
	line := []rune(strings.Join(strings.Fields(printable), " "))
	if len(line) > longestExcerpt {
		return string(line[:longestExcerpt]) + "..."
	}
	return string(line)
}

// An excerptError is an error that may quote a peer at any length.
type excerptError struct{ cause error }

func (e excerptError) Error() string { return excerpt(e.cause.Error()) }
func (e excerptError) Unwrap() error { return e.cause }
