package journal

import (
	"maps"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/policy"
)

// Brakes is the state of the brakes. It is kept apart from the incidents, so that trimming the history restores no budget.
type Brakes struct {
	Hold     *policy.Hold                `json:"hold,omitempty"`
	Storm    policy.StormBrake           `json:"storm"`
	Attempts map[string][]policy.Attempt `json:"attempts,omitempty"` // by table
	// Shortfalls has the tables that are stopped because a repair lost rows.
	Shortfalls map[string]policy.Shortfall `json:"shortfalls,omitempty"`
}

// Clone returns brakes that can be changed without changing these. Its maps are never nil.
func (b Brakes) Clone() Brakes {
	attempts := map[string][]policy.Attempt{}
	for table, list := range b.Attempts {
		attempts[table] = slices.Clone(list)
	}
	b.Attempts = attempts
	shortfalls := map[string]policy.Shortfall{}
	maps.Copy(shortfalls, b.Shortfalls)
	b.Shortfalls = shortfalls
	return b
}
