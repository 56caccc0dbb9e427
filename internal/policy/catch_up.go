package policy

import (
	"fmt"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	// leastCatchUpWait is the shortest wait that counts as one. A server serves when its wait is over, caught up or not.
	leastCatchUpWait = 10 * time.Minute
	// mostStaleness is how far behind the freshness check may let a consumer be.
	mostStaleness = 30 * time.Second
)

// By default a server takes queries as soon as its consumers exist, and answers from the rows that they have read so far.
func catchesUpBeforeServing(_ Case, s Survey) Objection {
	if s.StartupErr != nil {
		return CatchUpUnproven.because("Nothing shows that %s would catch up before it takes queries, as its settings cannot be read: %v. "+
			"Let the remediator reach its admin port, or check its settings and restart it yourself.", s.Server, s.StartupErr)
	}
	if lacking := settingsToCatchUp(s.Startup); len(lacking) > 0 {
		return CatchUpUnproven.because("After a restart, %s could take queries before it has caught up, and answer with too few rows and no error. "+
			"Set %s in its config, and restart it once yourself.", s.Server, strings.Join(lacking, " and "))
	}
	if s.Startup.MayEndWaitEarly() && len(s.NotKafka) > 0 { // from 1.5 on, both checks pass such a consumer at once
		return CatchUpUnproven.because("After a restart, %s may not wait for %s, as Pinot can tell only of Kafka that a consumer has caught up. "+
			"Set %s=false and %s=false in its config, so that it waits the whole time, and restart it once yourself.",
			s.Server, s.NotKafka[0], pinot.OffsetCheckKey, pinot.FreshnessCheckKey)
	}
	return none
}

// settingsToCatchUp returns the lines that a server's config lacks.
func settingsToCatchUp(s pinot.Startup) []string {
	var lines []string
	if !s.ChecksStatus {
		lines = append(lines, pinot.StatusCheckKey+"=true")
	}
	if s.CatchUpWait == 0 && !s.MayEndWaitEarly() { // a wait is safe without it, but then takes the whole time
		lines = append(lines, pinot.OffsetCheckKey+"=true")
	}
	if s.CatchUpWait < leastCatchUpWait {
		lines = append(lines, millisSetting(pinot.CatchUpWaitKey, leastCatchUpWait))
	}
	if s.Timeout < leastCatchUpWait {
		lines = append(lines, millisSetting(pinot.StartupTimeoutKey, leastCatchUpWait))
	}
	if s.ChecksFreshness && s.MinFreshness > mostStaleness {
		lines = append(lines, millisSetting(pinot.MinFreshnessKey, mostStaleness))
	}
	if s.ChecksFreshness && s.IdleTimeout > 0 { // a consumer that is held up counts as idle
		lines = append(lines, millisSetting(pinot.IdleTimeoutKey, 0))
	}
	return lines
}

func millisSetting(key string, value time.Duration) string {
	return fmt.Sprintf("%s=%d", key, value.Milliseconds())
}
