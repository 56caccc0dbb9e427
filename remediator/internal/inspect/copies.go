package inspect

import (
	"context"
	"fmt"

	"github.com/pinot-guard/pinot-guard/internal/facts"
)

// WithCopies returns the look with what is wrong with the copies of its finished segments. That reads the table's history.
func (in *Inspector) WithCopies(ctx context.Context, turn Turn, look *facts.Look) *facts.Look {
	done, ok := in.Await(ctx, turn)
	if !ok {
		return look
	}
	defer done()
	if look.Failure != "" || look.Pause.Disabled {
		return look
	}
	return look.WithCopies(in.Cluster.NewComparer(look).ExamineForRepair(ctx))
}

func copyLines(look *facts.Look) []string {
	var lines []string
	for _, fault := range look.CopyReport.Faults {
		lines = append(lines, fmt.Sprintf("Partition %d, %s: %s.", fault.Segment.Partition, fault.Kind, fault.Evidence))
	}
	return abridged(lines)
}
