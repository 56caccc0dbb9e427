package policy

import (
	"fmt"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// A Hold stops every repair of some tables, until a person releases it or it expires.
type Hold struct {
	Since   time.Time     `json:"since"`
	Reason  string        `json:"reason,omitempty"`
	Tables  config.Tables `json:"tables,omitzero"`
	Owner   string        `json:"owner,omitempty"`
	Expires time.Time     `json:"expires,omitzero"` // zero: never
}

// InForce reports whether the hold has yet to expire.
func (h Hold) InForce(now time.Time) bool { return h.Expires.IsZero() || now.Before(h.Expires) }

// Replaces reports whether two holds are the same owner's, of the same tables.
func (h Hold) Replaces(other Hold) bool {
	return h.Tables.Equal(other.Tables) && h.Owner == other.Owner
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
func (h Hold) ReleaseCommand() string { return command.Release(h.Tables.String()) }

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
	hold := c.Fleet.Hold
	if hold == nil {
		return none
	}
	objection := OnHold.because("Repairs are on hold for %s. End that with %s.", hold.Words(), hold.ReleaseCommand())
	if hold.Owner != "" && c.Request.isAttended() && c.Symptom != Lag {
		objection.Detail += " If the hold is yours, " + command.HealDespiteHold(c.Table, hold.Owner) + " heals the table and keeps it."
	}
	return objection
}
