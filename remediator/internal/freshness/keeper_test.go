package freshness

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func offsets(from, to int64) journal.Range { return journal.Range{From: from, To: to} }

func TestLedger(t *testing.T) {
	run(t, "several gaps on one partition are found unasked, and copied in order", func(w *world) {
		for _, n := range []int64{300, 200} {
			w.Produce(0, n)
			w.Jump(0)
			w.Produce(0, 50)
			w.wait(5 * time.Second)
		}
		w.wait(2*time.Minute).gaps("0:0-300 closed", "0:350-550 closed")
		w.copied(offsets(0, 300), offsets(350, 550))
		if w.locked(func() {}); len(w.notices) != 4 {
			w.Errorf("want each gap announced when found and when closed, have %+v", w.notices)
		}
	})
	run(t, "commits and repairs leave no gap", func(w *world) {
		w.SetRate(10)
		w.wait(7 * time.Hour).TakeOffline(0)
		w.wait(time.Minute).Resume()
		w.wait(time.Hour).gaps()
	})
	run(t, "where backfill is off, a gap is reported until a person decides", func(w *world) {
		w.locked(func() { w.settings.Freshness = false })
		w.skip(0, 300).wait(time.Hour).gaps("0:0-300 reported")
		if _, err := w.keeper.Backfill(w.Context(), "orders", 1); !errors.Is(err, ErrRefused) {
			w.Error(err)
		}
		w.locked(func() { w.settings.Freshness = true })
		w.wait(time.Hour).copied()
		_, err := w.keeper.Backfill(w.Context(), "orders", 1)
		w.must(err)
		w.wait(time.Minute).gaps("0:0-300 closed")
		w.copied(offsets(0, 300))
		if _, err := w.keeper.Backfill(w.Context(), "orders", 1); !errors.Is(err, ErrRefused) {
			w.Error("a closed gap was opened again: ", err)
		}
		if _, err := w.keeper.Dismiss(w.Context(), "orders", 2); !errors.Is(err, ErrNoSuchGap) {
			w.Error(err)
		}
	})
	run(t, "a lost journal copies nothing twice", func(w *world) {
		w.skip(0, 300).wait(time.Minute).stop()
		clear(w.ledgers)
		w.restart().wait(time.Hour).gaps("0:0-300 reported")
		w.copied(offsets(0, 300))
	})
	run(t, "a gap that Pinot goes back to read is not copied as well", func(w *world) {
		w.locked(func() { w.objection = "hold" })
		w.skip(0, 300).Seal(0)
		w.must(pinottest.NewClient(w.cluster).Apply(w.Context(), pinot.ResumeFromSmallest("orders")))
		w.wait(2 * time.Minute).locked(func() { w.objection = "" })
		w.wait(time.Hour).gaps("0:0-300 reported")
		w.copied()
	})
	run(t, "a table that is deleted takes its ledger with it", func(w *world) {
		w.skip(0, 30_000).wait(time.Minute).cluster.DropTable("orders")
		if w.wait(5 * time.Minute).gaps(); len(w.ledgers) > 0 {
			w.Error(w.ledgers)
		}
	})
}

func TestBackfill(t *testing.T) {
	run(t, "keeps to its rate, and says how long is left", func(w *world) {
		r := w.skip(0, 60_000).wait(5 * time.Minute).gaps("0:0-60000 open")[0]
		if n := len(w.copies()); n < 29_000 || n > 30_200 || r.Percent() < 47 || r.Percent() > 50 || *r.SecondsLeft < 290 || *r.SecondsLeft > 330 {
			w.Errorf("half-way, %d are copied: %+v, %v s left", n, r, *r.SecondsLeft)
		}
		if n := testutil.CollectAndCount(w.keeper); n != 11 {
			w.Errorf("%d series", n)
		}
	})
	run(t, "waits for Pinot, and closes only once every replica has the copy", func(w *world) {
		w.Freeze(backfillPartition, 1)
		w.skip(0, 300).skip(0, 60_000).wait(time.Hour).gaps("0:0-300 open", "0:300-60300 open")
		if n := len(w.copies()); n < 300 || n > 1200 {
			w.Errorf("%d records are copied ahead of Pinot", n)
		}
	})
	run(t, "reports what retention took, even behind closed gates", func(w *world) {
		w.locked(func() { w.objection = "The remediator is in dry run." })
		w.skip(0, 1000).DeleteRecords(0, 200)
		w.wait(time.Minute).DeleteRecords(0, 400)
		if note := w.wait(time.Minute).gaps("0:0-1000 open")[0].Note(); note != "Lost: offsets 0 to 399. The remediator is in dry run." {
			w.Error(note)
		}
		w.copied()
		w.locked(func() { w.objection = "" })
		w.wait(time.Minute).gaps("0:0-1000 lost")
		w.copied(offsets(400, 1000))
	})
	run(t, "copies nothing from a topic that has been made again", func(w *world) {
		w.locked(func() { w.objection = "hold" })
		w.skip(0, 1000).RecreateTopic()
		w.Produce(0, 500)
		w.locked(func() { w.objection = "" })
		w.wait(time.Minute).gaps("0:0-1000 lost")
		w.copied()
	})
	for key, value := range map[string]string{"realtime.segment.isBackfillTopic": "", "stream.kafka.isolation.level": "", "stream.kafka.topic.name": "orders/2"} {
		run(t, "stops when the backfill stream loses its "+key, func(w *world) {
			w.skip(0, 60_000).wait(time.Minute).Configure(1, key, value)
			n := len(w.wait(roundTime).copies())
			if r := w.wait(time.Hour).gaps("0:0-60000 open")[0]; len(w.copies()) != n || r.Waiting == "" || r.SecondsLeft != nil {
				w.Errorf("it went from %d to %d records: %+v", n, len(w.copies()), r)
			}
		})
	}
	run(t, "a jump over the copy is a gap too, and keeps the first one open", func(w *world) {
		w.Freeze(backfillPartition)
		w.skip(0, 100).wait(time.Minute).locked(func() { w.objection = "hold" })
		w.Jump(backfillPartition)
		w.wait(time.Minute).gaps("0:0-100 open", "10000:0-101 open")
		w.locked(func() { w.objection = "" })
		w.wait(time.Minute).gaps("0:0-100 closed", "10000:0-101 closed")
		w.copied(offsets(0, 100), offsets(0, 100))
	})
	run(t, "a dismissed gap is copied no further, and can be taken up again", func(w *world) {
		_, err := w.skip(0, 6000).wait(20500*time.Millisecond).keeper.Dismiss(w.Context(), "orders", 1)
		w.must(err)
		if w.wait(time.Hour).gaps("0:0-6000 dismissed"); len(w.copies()) > 2200 {
			w.Error(len(w.copies()))
		}
		_, err = w.keeper.Backfill(w.Context(), "orders", 1)
		w.must(err)
		w.wait(time.Hour).copied(offsets(0, 6000))
	})
}

func TestCopiesAreExactlyOnceThroughCrashes(t *testing.T) {
	for seed := range uint64(100) {
		run(t, fmt.Sprint("seed ", seed), func(w *world) {
			random, mishaps := rand.New(rand.NewPCG(seed, 0)), 0
			w.locked(func() {
				w.mishap = func() error {
					if roll := random.IntN(25); roll < 2 {
						mishaps++
						return []error{errKilled, errNetwork}[roll]
					}
					return nil
				}
			})
			w.skip(0, 1250).skip(0, 700)
			for range 30 {
				w.wait(20 * time.Second).restart()
			}
			if w.locked(func() { w.mishap = nil }); mishaps == 0 {
				w.Fatal("nothing went wrong")
			}
			w.restart().wait(5*time.Minute).gaps("0:0-1250 closed", "0:1250-1950 closed")
			w.copied(offsets(0, 1250), offsets(1250, 1950))
		})
	}
}

func TestDescribe(t *testing.T) {
	for settings, want := range map[string]string{
		"retention.ms=3600000":                                                  "1h0m0s false <nil>",
		"retention.ms=-1 retention.bytes=1000":                                  "0s true <nil>",
		"cleanup.policy=compact retention.ms=1 retention.bytes=1":               "0s false topic t is compacted",
		"cleanup.policy=compact,delete retention.ms=1000":                       "1s false topic t is compacted",
		"retention.ms=9223372036854775807 message.timestamp.type=LogAppendTime": "0s false topic t would replace",
	} {
		config := map[string]string{}
		for setting := range strings.FieldsSeq(settings) {
			key, value, _ := strings.Cut(setting, "=")
			config[key] = value
		}
		d := describe("t", 1, config)
		if have := fmt.Sprint(d.Retention, " ", d.BySize, " ", d.fitForBackfill()); !strings.HasPrefix(have, want) {
			t.Errorf("%s: have %s, want %s", settings, have, want)
		}
	}
}
