package observe_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/pausenote"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func TestABackfillStreamRaisesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster, ctx := pinottest.New(), t.Context()
		table, client := cluster.AddTable(pinottest.TableSpec{Name: "orders", Rate: 10, Speed: 100}), pinottest.NewClient(cluster)
		limits := health.DefaultLimits()
		limits.MaxLag = 1000
		watch := (&observe.Cluster{Sources: func() observe.Sources { return observe.Sources{Pinot: client, Limits: limits} }}).Watch("orders")
		next := func(partitions int) *facts.Look {
			t.Helper()
			time.Sleep(15 * time.Second)
			look := watch.Look(ctx)
			if v := look.Verdict; v.Status != health.Healthy && v.Reason != health.TooEarly || len(v.Partitions) != partitions {
				t.Fatalf("%d partitions, and %+v", len(v.Partitions), v.Finding)
			}
			return look
		}
		config := next(2).Config
		if err := errors.Join(client.Apply(ctx, pinot.AddBackfillStream("orders", config, "orders/1")), client.Apply(ctx, pinot.RunValidation("orders", false)),
			client.Apply(ctx, pinot.AutoResetOn("orders", 1e6, pausenote.Note{Installation: "a", Token: "b"}.String()))); err != nil {
			t.Fatal(err)
		}
		if _, skipping := pausenote.OfSkip(next(3).Config); !skipping {
			t.Error("the config was not read again for the new topic")
		}
		table.Produce(10000, 50_000)
		if err := client.Apply(ctx, pinot.AutoResetOff("orders")); err != nil {
			t.Fatal(err)
		}
		if look := next(3); look.Config.Streams[0].AutoReset || look.Verdict.Partitions[2].Lag != nil {
			t.Errorf("want the skip seen to end, and no lag: %+v", look)
		}
	})
}
