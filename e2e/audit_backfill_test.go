//go:build e2e

package e2e

import (
	"fmt"

	"github.com/pinot-guard/pinot-guard/internal/account"
)

func (a audited) backfill() {
	fallBehind(a.T, a.guard, a.table, 40_000)
	freshness(a.T, a.guard, "skip --yes "+a.table.Name, "Healed by skip", "exit 0")
	awaitGaps(a.T, a.guard, a.table, "closed")
	must(a, a.table.AwaitExactlyOnce(a.Context()))
	a.is(deep, 0, account.Classes{InPinot: 40_010})
	a.raisesNothing()
	a.noSeries(a.guard, `pinot_partition_missing_offsets{table=%q}`)
}

// This follows the advice of the alert and of each refusal to its end. The table starts with 10 records.
func (a audited) backfilledJump() {
	name := a.table.Name
	a.awaitRound(a.guard)
	a.jumpToEnd()
	a.alerts(a.guard, recordsMissing, "520 to 30519: 28480 are gone", "520 to 30519: 1520 are still in the stream")
	awaitSlack(a, a.guard, name+" lacks records that a consumer jumped over")
	freshness(a.T, a.guard, "gaps "+name, "520-30519", "reported", "exit 0")
	freshness(a.T, a.guard, "backfill --yes "+name+" 1", "is still consuming", "--partition=0 --remedy=force-commit", "!exit 0")
	healWith(a.T, a.guard, name+" --partition=0 --remedy=force-commit", "y", "exit 0")
	freshness(a.T, a.guard, "backfill --yes "+name+" 1", "is now open", "exit 0")
	awaitGaps(a.T, a.guard, a.table, "lost")
	a.table.Lose(521, 29_000)
	must(a, a.table.AwaitExactlyOnce(a.Context()))
	a.is(deep, 2, account.Classes{InPinot: 610 + 1520, NotKnown: 28_480}, account.RowsFarShort)

	eventually(a, func() error {
		var causes []string
		for _, alert := range got(a.guard.Firing(a.Context(), recordsMissing, name))(a) {
			causes = append(causes, alert.Annotations["cause"])
		}
		return same("causes", fmt.Sprint(causes), "[jump in partition 0, offsets 520 to 28999: 28480 are gone from the stream]")
	})
	freshness(a.T, a.guard, "backfill --yes "+name+" 1", "already lost", "!exit 0")
	freshness(a.T, a.guard, "dismiss --yes "+name+" 1", "its loss is accepted", "exit 0")
	a.stopsAlerting(recordsMissing)
	must(a, a.table.AwaitExactlyOnce(a.Context()))
}

func (a audited) backfilledHole() {
	name := a.table.Name
	for sequence := 1; sequence <= 3; sequence++ {
		produced(a.T, a.table, 100)
		must(a, a.table.Post(a.Context(), "forceCommit?partitions=0"))
		awaitSequence(a, a.table, sequence)
	}
	a.deleteSegment(1)
	a.alerts(a.guard, recordsMissing, "hole in partition 0, offsets 110 to 209: 100 are still in the stream")
	awaitSlack(a, a.guard, name+" lacks the records of deleted segments")
	a.awaitRound(a.guard)
	awaitGaps(a.T, a.guard, a.table, "reported")
	must(a, same("copies that nobody asked for", len(got(cluster.Records(a.Context(), name+"-backfill"))(a)), 0))

	freshness(a.T, a.guard, "backfill --yes "+name+" 1", "is now open", "exit 0")
	awaitGaps(a.T, a.guard, a.table, "closed")
	must(a, a.table.AwaitExactlyOnce(a.Context()))
	a.is(deep, 0, account.Classes{InPinot: 310})
	a.awaitRound(a.guard)
	a.noSeries(a.guard, `pinot_partition_missing_offsets{table=%q}`)
	a.stopsAlerting(recordsMissing)
}
