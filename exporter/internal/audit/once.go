package audit

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
)

// quickCount is how many of a table's doubtful offsets a check counts in Kafka.
const quickCount = 10_000

// Once is the audit that a check makes. It reads a little of Kafka. The findings come worst first, and the failures are the reads that it went on without.
func Once(ctx context.Context, sources Sources, o Options) (findings []Finding, failures []string) {
	o.MiBPerSecond = mibPerSecond
	a := newAuditor(sources, o, io.Discard)
	a.isQuick = true
	a.countsLeft = quickCount
	r, err := a.audit(ctx)
	if err != nil {
		return nil, []string{"cannot read the table's history: " + err.Error()}
	}
	return r.allFindings(), r.Errors
}

// affordable returns the newest ranges that are within what a check may still count.
func (a *auditor) affordable(ranges []offsets.Range) (chosen []offsets.Range) {
	for _, r := range slices.Backward(ranges) {
		if r.Size() <= a.countsLeft {
			a.countsLeft -= r.Size()
			chosen = append(chosen, r)
		}
	}
	return chosen
}

// sampleDrops is for a consuming segment that is too long to count. It goes by a sample, as the alert does.
func (a *auditor) sampleDrops(ctx context.Context, id int, c chain, result account.Result) []account.Finding {
	short, isShort := result.First(account.RowsShort)
	if !isShort || !c.isOpen || short.To <= c.newest().From {
		return nil
	}
	r := round{Follower: &Follower{table: a.Table, trails: map[int]*trail{id: newTrail(c, a.rules(id))}}, auditor: a, look: a.firstLook}
	share := r.droppedShare(ctx, id)
	if share == 0 {
		return nil
	}
	return []account.Finding{{
		Kind:     account.RowsDropped,
		Range:    offsets.Range{From: c.newest().From, To: result.ReadTo},
		Segment:  c.newest().Name,
		Places:   1,
		Evidence: fmt.Sprintf("at least %.1f%% of the consuming segment's records", 100*share),
	}}
}
