package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A server of an upsert or dedup table keeps a map from each key to its row. When it drops a consuming segment, it deletes
// the keys that point there, and does not restore their earlier rows. Only a restart builds the map again.

// keysMatter reports whether a consumer that lacks part of that map makes wrong rows.
func (c Case) keysMatter() bool {
	return c.Config.OrderSensitive || (c.Config.Dedup && !c.Settings.ReplayDedup)
}

// A replay would merge into nothing. And in a forced commit a replica that is behind can win, after which the replicas differ.
func keepsUpsertValues(c Case, a Action) Objection {
	if p, atRisk := c.upsertValuesAtRisk(a); atRisk {
		return OrderSensitive.because("On a partial or out-of-order upsert table, %s would leave wrong values. %s", a.Remedy, c.restartInstead(p, a))
	}
	return none
}

func (c Case) upsertValuesAtRisk(a Action) (health.Partition, bool) {
	if !c.Config.OrderSensitive {
		return health.Partition{}, false
	}
	if p, found := c.replayedWithoutKeys(a); found {
		return p, true
	}
	p, _ := c.Partition(a.Partition)
	return p, a.Commits() || a.StandsDown()
}

// Dropped keys should come back with the replay, but a metadata TTL or an older segment can let duplicates in.
func dedupOptedIn(c Case, a Action) Objection {
	if p, atRisk := c.duplicatesAtRisk(a); atRisk {
		return DedupNotOptedIn.because("Reading a segment of a dedup table again can let duplicates in, unless its servers have been restarted. "+
			"%s To allow it without a restart, set replay_dedup.", c.restartInstead(p, a))
	}
	return none
}

func (c Case) duplicatesAtRisk(a Action) (health.Partition, bool) {
	if !c.Config.Dedup || c.Settings.ReplayDedup {
		return health.Partition{}, false
	}
	if a.Remedy == config.Reset || a.StandsDown() { // also a reset of an older segment
		return c.Partition(a.Partition)
	}
	return c.replayedWithoutKeys(a)
}

// replayedWithoutKeys returns a partition that the action replays on a server whose map of keys has not been built again.
func (c Case) replayedWithoutKeys(a Action) (health.Partition, bool) {
	if a.Restarts() {
		return health.Partition{}, false
	}
	for _, p := range c.replayed(a) {
		if !wholly(c.Ideal.Newest[p.ID], pinot.Offline) || len(c.yetToRestart(p)) > 0 {
			return p, true
		}
	}
	return health.Partition{}, false
}

// yetToRestart returns the servers of a partition's stalled replicas, or of all if none is stalled, less those that have been restarted.
// A person's word counts only for a server of which Pinot cannot tell.
func (c Case) yetToRestart(p health.Partition) []string {
	examination := c.Examined[p.ID]
	takenOnTrust := examination.RestartUnknown != nil && c.Request != nil && c.Request.ServersRestarted
	var servers []string
	for _, r := range p.Replicas {
		restarted, known := examination.Restarted[r.Server]
		concerned := r.Status == health.StalledCommit || p.Status != health.StalledCommit
		if concerned && !restarted && (known || !takenOnTrust) {
			servers = append(servers, r.Server)
		}
	}
	return servers
}

// restartInstead is the advice on a restart, with the servers' names.
func (c Case) restartInstead(p health.Partition, refused Action) string {
	servers := strings.Join(c.yetToRestart(p), " and ")
	harmed := where(c.siblings(p), func(other health.Partition) bool { return c.wouldLoseRows(other) && !refused.drops(other) })
	if len(harmed) > 0 {
		return fmt.Sprintf("%s That is partition %d, which %s takes alone.", waitForSibling, harmed[0].ID, c.healPartition(harmed[0].ID, c.lossFlags()...))
	}
	if refused.Remedy == config.Reopen && len(refused.Drop) > 0 {
		var calls []string
		for _, r := range refused.Drop {
			calls = append(calls, r.takeOffline().Curl(c.Controller))
		}
		return "To give the segment up, run " + strings.Join(calls, " and ") + " (if the answer is NOT_LEADER, with another controller's address). " +
			"Then restart " + servers + ", and run this command again."
	}
	advice := c.restartAdvice(p, servers)
	if c.Examined[p.ID].RestartUnknown != nil {
		advice += " Pinot's /zk routes cannot be read, so nothing will show the restarts: after them, run " + c.heal(append(c.lossFlags(), command.ServersRestarted)...) + "."
	}
	return advice
}

// From 1.5, validation resets every replica of a finished segment that has one in ERROR, and with them the keys that they hold.
func noErrorSegmentsAtRisk(c Case, a Action) Objection {
	hasKeys := c.Config.Upsert || c.Config.Dedup
	if !hasKeys || !a.definition().validates {
		return none
	}
	for _, segment := range c.External.Errors {
		newest := slices.ContainsFunc(c.Verdict.Partitions, func(p health.Partition) bool { return p.Segment == segment.Name })
		if !newest {
			return ErrorSegments.because("%s has a replica in ERROR, and validation would reset its healthy replicas too. Reset that one replica first.", segment.Name)
		}
	}
	return none
}
