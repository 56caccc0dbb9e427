package policy

import (
	"fmt"

	"github.com/pinot-guard/pinot-guard/shared/health"
)

// A person who sees the plan is warned instead. A refusal would leave no way to heal the table's other partitions.
func refillsNothingUnasked(c Case, a Action) Objection {
	if warning := c.refillWarning(a); warning != "" && !c.Request.isAttended() {
		return MayRepeatRecords.because("%s Pinot's hourly validation does that too, unless the table is paused. To accept it, run %s.", warning, c.heal())
	}
	return none
}

// refillWarning is empty unless an action reads a deleted partition again while Pinot may still hold its records.
// From 1.6 on, every validation does so. Before, only one from the smallest offset does.
func (c Case) refillWarning(a Action) string {
	refills := a.definition().validates && (!c.IsBefore16 || a.readsFromOldest())
	if !refills || !c.Ideal.HasUploads {
		return ""
	}
	for _, p := range c.reached(a) {
		if c.wasDeleted(p) {
			return fmt.Sprintf("Validation reads partition %d again from its oldest record, and the table's merged or uploaded segments may hold the same records.", p.ID)
		}
	}
	return ""
}

// wasDeleted reports whether a partition is missing and cannot be new, because a topic gets new ones only at its end.
func (c Case) wasDeleted(p health.Partition) bool {
	if p.Segment != "" {
		return false
	}
	topic, _ := c.Config.Locate(p.ID)
	for id := range c.Ideal.Newest {
		if other, _ := c.Config.Locate(id); other == topic && id > p.ID {
			return true
		}
	}
	return false
}
