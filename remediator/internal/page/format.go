package page

import (
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

func when(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }

func day(t time.Time) string { return t.UTC().Format("Monday, 2006-01-02") }

// span writes a duration without the detail that nobody reads.
func span(d time.Duration) string {
	switch {
	case d >= 24*time.Hour:
		return cli.Short(d.Truncate(time.Hour))
	case d >= time.Hour:
		return cli.Short(d.Truncate(time.Minute))
	}
	return cli.Short(max(0, d).Round(time.Second))
}

// number writes a count with a comma between the thousands.
func number[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// counted writes a count before the words that fit it.
func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return number(n) + " " + many
}

// runbookOf returns the anchor of one of our alerts in the runbooks. Another's alert has none.
func runbookOf(alert string) string {
	if !strings.HasPrefix(alert, "Pinot") {
		return ""
	}
	return strings.ToLower(alert)
}

// sentence makes one of a clause.
func sentence(clause string) string {
	if clause == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(clause)
	return string(unicode.ToUpper(first)) + clause[size:] + "."
}

func words(o journal.Outcome) string { return strings.ReplaceAll(string(o), "_", " ") }
