package replicas

import (
	"context"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/copies"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const compareKeysEvery = 10 * time.Minute

// A keyWatch compares the keys of an upsert or dedup table: soon after a replica has read its segment again, and otherwise now and then.
type keyWatch struct {
	faults  []copies.Fault
	failure error

	due time.Time
	// consumers are those of the last poll. hasRead means that one has changed since the last comparison.
	consumers pinot.Consumers
	hasRead   bool
}

func (k *keyWatch) step(ctx context.Context, c *observe.Comparer, lastFinished func() []copies.Segment) {
	if !c.Table().HasKeys() {
		*k = keyWatch{}
		return
	}
	k.note(c.Look.Consumers)
	isWorthAsking := k.hasRead || len(k.faults) > 0 || k.failure != nil
	if !isWorthAsking || time.Now().Before(k.due) {
		return
	}
	faults, err := c.Keys(ctx, lastFinished())
	k.failure = err
	missedAReplica := len(faults) > 0 && faults[0].Kind == account.CopiesNotCompared
	if err == nil && (!missedAReplica || len(k.faults) == 0) {
		k.faults = faults
		k.hasRead = false
	}
	k.due = time.Now().Add(compareKeysEvery)
	if len(k.faults) > 0 || err != nil {
		k.due = time.Now().Add(2 * compareAgainAfter)
	}
}

func (k *keyWatch) note(consumers pinot.Consumers) {
	for _, now := range consumers.List {
		before := k.consumers.Of(now.Partition, now.Server)
		switch {
		case k.consumers.List == nil:
			k.hasRead = true
		case len(before) == 0, hasReadAgain(before[0], now):
			k.hasRead = true
			k.hurry()
		case now.Offset != before[0].Offset:
			k.hasRead = true
		}
	}
	k.consumers = consumers
}

func (k *keyWatch) hurry() {
	if soon := time.Now().Add(compareAfter); soon.Before(k.due) {
		k.due = soon
	}
}

// A replica can read a small segment again between two polls. Only the time of its last row then shows that.
func hasReadAgain(before, now pinot.Consumer) bool {
	from, _ := before.Offset.Number()
	to, _ := now.Offset.Number()
	hasNewRowsAtOldOffset := to == from && !now.LastRow.Equal(before.LastRow)
	return now.Segment == before.Segment && (to < from || hasNewRowsAtOldOffset)
}
