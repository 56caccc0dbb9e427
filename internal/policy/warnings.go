package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/health"
)

// A Partial is what a replay costs even when it is safe: until it has read its rows again, a query that reaches the replica lacks some, and has no error.
type Partial struct {
	Rows    int64 `json:"rows"`
	Seconds int64 `json:"seconds"`
}

// Words announces it.
func (p Partial) Words() string {
	return fmt.Sprintf("For about %s, answers will lack up to %d rows, and show no error.", time.Duration(p.Seconds)*time.Second, p.Rows)
}

// The estimate of a replay is that of a busy server.
const (
	replayStart       = 10 * time.Second
	replayedPerSecond = 2000
)

// partialAnswers is nil unless the action is a reset of served rows.
func (c Case) partialAnswers(a Action) *Partial {
	replayed := c.servedRowsReplayed(a)
	if len(replayed) == 0 || a.Restarts() {
		return nil
	}
	e := c.evidenceOn(replayed[0])
	perSecond := float64(replayedPerSecond)
	if share := c.Config.StreamOf(a.Partition).RateLimit.Share(len(c.Verdict.Partitions)); share > 0 {
		perSecond = min(perSecond, share)
	}
	records := max(e.highest-e.start, e.fullest().Rows)
	return &Partial{Rows: e.fullest().Rows, Seconds: int64(replayStart.Seconds() + float64(records)/perSecond)}
}

// withCosts returns an action as it is shown to people, and written down.
func (c Case) withCosts(a Action) Action {
	a.Unproved = c.unproved(a)
	a.Partial = c.partialAnswers(a)
	a.Seals = c.seals(a)
	return a
}

// Warnings returns what a person should know before confirming a plan.
func Warnings(c Case, plan []Action) []string {
	var warnings []string
	for _, a := range plan {
		if warning := a.definition().warning; warning != "" {
			warnings = append(warnings, warning)
		}
		if warning := c.refillWarning(a); warning != "" {
			warnings = append(warnings, warning)
		}
		if a.patch() != "" {
			warnings = append(warnings, "The table's config is changed for good, to "+a.Passage.Setting+". "+a.Passage.Effect+
				" If you keep the config elsewhere, make the change there too.")
		}
		if a.Seals > 0 {
			warnings = append(warnings, c.sealWords(a.Seals))
		}
		for _, p := range c.touched(a) {
			warnings = append(warnings, c.warningsOn(a, p)...)
		}
		if gaps := withoutRepeats(slices.Concat(a.Unproved, c.Surveys[a.Server].Unproved)); len(gaps) > 0 {
			warnings = append(warnings, "Not proved: that the table's rows will be as they were. Save them with a query first, if you need them. "+strings.Join(gaps, " "))
		}
		if a.Partial != nil {
			warnings = append(warnings, a.Partial.Words()+" If the cause is still there, that lasts until it has gone.")
		}
		if others := c.alsoJumping(a); len(others) > 0 {
			warnings = append(warnings, "Auto reset acts on the whole stream. These partitions are behind too, and jump if they commit meanwhile: "+listOfIDs(others)+".")
		}
	}
	return withoutRepeats(warnings)
}

func (c Case) warningsOn(a Action, p health.Partition) []string {
	e := c.evidenceOn(p)
	loss, accepted := a.LossOf(p.ID)
	replays := a.definition().replays != nil && a.definition().replays(c, a, p)
	switch {
	case e.Unseen > 0:
		return []string{fmt.Sprintf("The broker never asked a replica of partition %d, so nothing shows which rows that one holds.", p.ID)}
	case !replays:
	case accepted && loss.Reason == StreamChanged && !a.FromOldest && e.start > 0:
		return []string{fmt.Sprintf("Nothing proves that the stream's records are all new, so partition %d starts at offset %d again, "+
			"or at the stream's end if that is lower. It passes over the records before that. Kafka access can prove it.", p.ID, e.start)}
	case !accepted && !e.kafka && len(a.Unproved) == 0:
		return []string{fmt.Sprintf("Without Kafka access, nothing shows whether the stream still holds partition %d from offset %s on. "+
			"If any of those records have been deleted, the incident will say so.", p.ID, e.segment.Start)}
	}
	return nil
}
