package policy

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const maxPatternLength = 512

var plainName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)?$`)

// Tables is a table's name, or a regular expression for names. The zero value stands for every table.
type Tables struct {
	text    string
	pattern config.Pattern
}

// ParseTables reads a name or a pattern, as the config's match does.
func ParseTables(text string) (Tables, error) {
	text = strings.TrimSpace(text)
	switch {
	case text == "":
		return Tables{}, nil
	case len(text) > maxPatternLength:
		return Tables{}, fmt.Errorf("a pattern of tables takes up to %d characters", maxPatternLength)
	case strings.ContainsFunc(text, func(r rune) bool { return r < ' ' }):
		return Tables{}, errors.New("a pattern of tables takes one line of text")
	case plainName.MatchString(text):
		return OneTable(pinot.TableName(text)), nil
	}
	tables := Tables{text: text}
	err := tables.pattern.UnmarshalText([]byte(text))
	return tables, err
}

// OneTable returns the table of that name, whatever characters it has.
func OneTable(name string) Tables {
	tables := Tables{text: name}
	_ = tables.pattern.UnmarshalText([]byte(regexp.QuoteMeta(name))) // quoted text is a valid pattern
	return tables
}

// UnmarshalText is ParseTables.
func (t *Tables) UnmarshalText(text []byte) (err error) {
	*t, err = ParseTables(string(text))
	return err
}

// MarshalText gives the name or the pattern.
func (t Tables) MarshalText() ([]byte, error) { return []byte(t.text), nil }

// String is the name or the pattern. It is empty for every table.
func (t Tables) String() string { return t.text }

// IsZero reports whether every table is meant.
func (t Tables) IsZero() bool { return t.text == "" }

// IsOneTable reports whether it is a name, and not a pattern.
func (t Tables) IsOneTable() bool { return plainName.MatchString(t.text) }

// Match reports whether a table is one of them.
func (t Tables) Match(table string) bool { return t.pattern.MatchesTable(table) }

// Words names the tables in a sentence.
func (t Tables) Words() string {
	if t.IsZero() {
		return "all tables"
	}
	return t.text
}

// A Hold stops every repair of some tables, until a person releases it or it expires.
type Hold struct {
	Since   time.Time `json:"since"`
	Reason  string    `json:"reason,omitempty"`
	Tables  Tables    `json:"tables,omitzero"`
	Owner   string    `json:"owner,omitempty"`
	Expires time.Time `json:"expires,omitzero"` // zero: never
}

// InForce reports whether the hold has yet to expire.
func (h Hold) InForce(now time.Time) bool { return h.Expires.IsZero() || now.Before(h.Expires) }

// Replaces reports whether two holds are the same owner's, of the same tables.
func (h Hold) Replaces(other Hold) bool {
	return h.Tables.text == other.Tables.text && h.Owner == other.Owner
}

func (h Hold) outlasts(other Hold) bool {
	return !other.Expires.IsZero() && (h.Expires.IsZero() || h.Expires.After(other.Expires))
}

// Words says whose hold it is, of what, why, and until when.
func (h Hold) Words() string {
	words := h.Tables.Words() + ", since " + Clock(h.Since)
	if h.Owner != "" {
		words += ", by " + h.Owner
	}
	if h.Reason != "" {
		words += fmt.Sprintf(" (%q)", h.Reason)
	}
	if h.Expires.IsZero() {
		return words + ", with no expiry"
	}
	return words + ", until " + Clock(h.Expires)
}

// ReleaseCommand is what a person types to end the hold.
func (h Hold) ReleaseCommand() string {
	const command = "pinot-remediator release"
	switch text := h.Tables.text; {
	case text == "":
		return command
	case h.Tables.IsOneTable():
		return command + " " + text
	default:
		return command + " '" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
}

// LongestHold returns, of the holds in force that are wanted, the one that ends last. It is nil if there is none.
func LongestHold(holds []Hold, now time.Time, wanted func(Hold) bool) *Hold {
	var longest *Hold
	for _, hold := range holds {
		if hold.InForce(now) && wanted(hold) && (longest == nil || hold.outlasts(*longest)) {
			longest = &hold
		}
	}
	return longest
}

func notOnHold(c Case, _ Action) Objection {
	if hold := c.Fleet.Hold; hold != nil {
		return OnHold.because("Repairs are on hold for %s. End that with %s.", hold.Words(), hold.ReleaseCommand())
	}
	return none
}
