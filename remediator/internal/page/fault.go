package page

import (
	"fmt"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// A fault is a cause, and the partitions that had it.
type fault struct {
	Cause      health.Cause
	Partitions []journal.Partition
}

// Failing reports whether any of the partitions has yet to be seen well. A fault whose partitions are not known counts as failing.
func (f fault) Failing() bool {
	return len(f.Partitions) == 0 || slices.ContainsFunc(f.Partitions, isFailing)
}

func isFailing(p journal.Partition) bool { return p.Recovered.IsZero() }

// faultsOf puts first what is still failing.
func faultsOf(incident journal.Incident) []fault {
	if len(incident.Partitions) == 0 && incident.Cause != "" {
		return []fault{{Cause: incident.Cause}}
	}
	partitions := slices.Clone(incident.Partitions)
	slices.SortStableFunc(partitions, func(a, b journal.Partition) int { return trueFirst(isFailing(a), isFailing(b)) })
	var faults []fault
	for _, p := range partitions {
		i := slices.IndexFunc(faults, func(f fault) bool { return f.Cause == p.Cause })
		if i < 0 {
			i = len(faults)
			faults = append(faults, fault{Cause: p.Cause})
		}
		faults[i].Partitions = append(faults[i].Partitions, p)
	}
	return faults
}

func (f fault) words() string {
	var ids []int
	for _, p := range f.Partitions {
		ids = append(ids, p.ID)
	}
	switch len(ids) {
	case 0:
		return string(f.Cause)
	case 1:
		return fmt.Sprintf("%s on partition %d", f.Cause, ids[0])
	}
	return fmt.Sprintf("%s on partitions %s", f.Cause, cli.Names(cli.Numbers(ids)))
}
