package backfill

import (
	"slices"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

const (
	toGiveUp  = "To give them up: pinot-remediator freshness dismiss orders 1"
	thenOptIn = "set freshness: true for the table, under remediation.tables in the remediator's config."
	thenCopy  = "Then start the copy: pinot-remediator freshness backfill orders 1"
)

func (w *world) steps(want ...string) {
	w.Helper()
	var have []string
	for _, step := range w.keeper.Reports("orders")[0].Steps {
		have = append(have, step.String())
	}
	if !slices.Equal(have, want) {
		w.Fatalf("want the steps %q, have %q", want, have)
	}
}

// withoutSetup puts a table with a hole in the place of the world's own.
func (w *world) withoutSetup(spec pinottest.TableSpec) *world {
	w.stop()
	spec.Name = "orders"
	spec.Speed = 1000
	w.Table = w.cluster.AddTable(spec)
	w.settings.Freshness = false
	return w.restore(nil).fill(3).deleteSegments(1).search()
}

func TestTheStepsOfAGap(t *testing.T) {
	run(t, "work in their order on a table that is not set up", func(w *world) {
		const setUp = "To copy them, first set the table up: pinot-remediator freshness setup orders"
		w.withoutSetup(pinottest.TableSpec{}).steps(setUp, "Then "+thenOptIn, thenCopy, toGiveUp)
		w.backfillRefused("(freshness_off): " + setUp + ". Then " + thenOptIn + " " + thenCopy + ".")

		client := pinottest.NewClient(w.cluster)
		config, err := client.TableConfig(w.Context(), "orders")
		w.must(err)
		w.must(client.Apply(w.Context(), pinot.AddBackfillStream("orders", config, "orders/1")))
		w.must(client.Apply(w.Context(), pinot.RunValidation("orders", false)))
		w.wait(scanOthersEvery+time.Minute).steps("To copy them, first "+thenOptIn, thenCopy, toGiveUp)

		w.locked(func() { w.settings.Freshness = true })
		w.steps("To copy them: pinot-remediator freshness backfill orders 1", toGiveUp)
		w.backfill(1).wait(time.Minute).copied(span(100, 200))
		w.steps()
	})
	run(t, "name no copy on a table that can have none, also after a restart", func(w *world) {
		const never = "The table can have no backfill stream (upsert_table), so load the records by other means."
		w.withoutSetup(pinottest.TableSpec{Upsert: "FULL"}).steps(never, toGiveUp)
		w.restart().wait(time.Second).steps(never, toGiveUp)
		w.backfillRefused("(upsert_table): " + never)
	})
	run(t, "name no setup that this Pinot would refuse", func(w *world) {
		w.stop()
		w.cluster.Before15 = true
		w.withoutSetup(pinottest.TableSpec{}).steps("The table can have no backfill stream (release_too_old), so load the records by other means.", toGiveUp)
	})
}
