package brakes

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// A View is the brakes at one moment. It never changes, so it may be read without a lock.
type View journal.Brakes

// HoldOf returns the hold that keeps a table from being repaired for longest, or nil.
func (v View) HoldOf(table string, now time.Time) *policy.Hold {
	return policy.LongestHold(v.Holds, now, func(h policy.Hold) bool { return h.Tables.Match(table) })
}

// IsStopped reports whether a table is stopped for having lost rows.
func (v View) IsStopped(table string) bool {
	_, stopped := v.Shortfalls[table]
	return stopped
}

// For returns the brakes as one table sees them, or a person's request for it. It knows nothing of other repairs.
func (v View) For(table string, request *policy.Request, settings config.Remediation, now time.Time) policy.Fleet {
	covers := func(h policy.Hold) bool { return h.Tables.Match(table) }
	// A wider hold is also for the server's other tables.
	waivedForRestart := func(h policy.Hold) bool { return request.Waives(h) && h.Tables.IsOneTable() && covers(h) }
	fleet := policy.Fleet{
		Hold:          policy.LongestHold(v.Holds, now, func(h policy.Hold) bool { return covers(h) && !request.Waives(h) }),
		Storm:         v.Storm,
		MaxConcurrent: settings.MaxConcurrent,
		MaxAfterStorm: settings.MaxConcurrentAfterStorm,
		Restarts: policy.RestartBrakes{
			Settings:   settings.Restart,
			Table:      table,
			Taken:      v.Restarts,
			Stopped:    v.RestartsStopped,
			Holds:      without(v.Holds, waivedForRestart),
			Shortfalls: v.Shortfalls,
		},
	}
	if shortfall, stopped := v.Shortfalls[table]; stopped {
		fleet.Shortfall = &shortfall
	}
	return fleet
}

// Spent returns the entries of a table's budget for a symptom, oldest first.
func (v View) Spent(table string, symptom policy.Symptom) []policy.PastRepair {
	return without(v.PastRepairs[table], func(a policy.PastRepair) bool { return a.Symptom() != symptom })
}

// NextExpiry returns when the next hold expires. It is zero if none does.
func (v View) NextExpiry() (next time.Time) {
	for _, hold := range v.Holds {
		if !hold.Expires.IsZero() && (next.IsZero() || hold.Expires.Before(next)) {
			next = hold.Expires
		}
	}
	return next
}

// without leaves its list as it is.
func without[T any](list []T, unwanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), unwanted)
}
