package engine_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

const editConfig = "PUT /tables/orders_REALTIME"

var (
	slow  = spec{Rate: 100, Speed: 200, Partitions: 3}
	setUp = []string{editConfig, validation}
)

// A surveyed ledger gives the facts that a test sets. Package backfill tests the real one.
type surveyed struct{ policy.Backfill }

func (s *surveyed) ReadBackfill(context.Context, string, pinot.TableConfig) policy.Backfill {
	return s.Backfill
}
func (*surveyed) Scan(context.Context, string) ([]journal.Gap, error) { return nil, nil }

func optedIn(w *world) {
	w.kafka, w.settings.Freshness = true, true
	w.ledger = &surveyed{policy.Backfill{IsAtLeast15: true, Retention: 24 * time.Hour}}
}

func (w *world) facts() *policy.Backfill { return &w.ledger.(*surveyed).Backfill }

// behind gives the table its backfill stream, and the partitions a spike.
func (w *world) behind(partitions ...int) *world {
	w.Helper()
	client := pinottest.NewClient(w.cluster)
	table, err := client.TableConfig(w.Context(), "orders")
	for _, change := range []pinot.Change{pinot.AddBackfillStream("orders", table, "orders/1"), pinot.RunValidation("orders", false)} {
		if err == nil && len(table.Streams) == 1 {
			err = client.Apply(w.Context(), change)
		}
	}
	if err != nil {
		w.Fatal(err)
	}
	for _, partition := range partitions {
		w.Produce(partition, 500_000)
	}
	return w.wait(time.Minute)
}

func (w *world) breach() *world {
	w.Helper()
	if err := w.process.Notify([]engine.Alert{{Table: "orders", Freshness: true, Text: "PinotFreshnessBreached fired"}}); err != nil {
		w.Fatal(err)
	}
	return w.settle()
}

func (w *world) sentSinceSetup(want ...string) {
	w.Helper()
	if w.AutoReset() {
		w.Fatal("auto reset is still on")
	}
	w.sent(append(setUp[:len(setUp):len(setUp)], want...)...)
}

func TestSkip(t *testing.T) {
	run(t, "moves the partitions that are behind, and no other", slow, func(w *world) {
		w.Produce(1, 20_000)
		w.behind(0, 2).breach().healed().sentSinceSetup(editConfig, "segments=orders__0__0__20260101T0000Z%2Corders__2__0__", editConfig)
		if i := w.latest(); !strings.Contains(i.Account(), "skip for partitions 0, 2") || strings.Contains(strings.Join(i.Calls, ""), "stream-secret") {
			w.Errorf("%s %s", i.Account(), i.Calls)
		}
	}, optedIn)
	run(t, "leaves a table that is about to catch up", slow, func(w *world) {
		w.behind().Produce(0, 12_000)
		w.wait(20*time.Second).breach().ends(journal.NotStalled, "").sentSinceSetup()
	}, optedIn)
	run(t, "a late notification changes nothing", slow, func(w *world) {
		w.behind(0).breach().healed().breach().healed().sentSinceSetup(editConfig, forceCommit, editConfig)
	}, optedIn)
	run(t, "a dry run shows the three calls", slow, func(w *world) {
		if w.behind(0).breach().ends(journal.DryRun, "").sentSinceSetup(); len(w.latest().Calls) != 3 {
			w.Error(w.latest().Calls)
		}
	}, optedIn, func(w *world) { w.options.DryRun = true })
	run(t, "a commit that never comes ends with auto reset off", slow, func(w *world) {
		w.behind(0).after("/forceCommit", func() { w.BreakDeepStore(true) })
		w.breach().ends(journal.Failed, "").sentSinceSetup(editConfig, forceCommit, editConfig)
	}, optedIn)
	run(t, "commits that do not jump are not forced for ever", slow, func(w *world) {
		w.behind(0).after("/forceCommit", func() { w.Configure(0, "realtime.segment.offsetAutoReset.enable", "false") })
		w.breach().ends(journal.Failed, "").sentSinceSetup(editConfig, forceCommit, forceCommit, editConfig)
	}, optedIn)
	run(t, "skips have their own cooldown, and leave the table its repairs", slow, func(w *world) {
		w.behind(0).breach().healed().behind(1).breach().refused(policy.Cooldown)
		w.KillConsumers(2, 0)
		w.alert().healed()
	}, optedIn)
	run(t, "an alert of lag repairs no stall", slow, func(w *world) {
		w.behind(0).KillConsumers(1, 0)
		w.breach().refused(policy.TableStalled).sentSinceSetup()
	}, optedIn)
	run(t, "an alert of a stall skips nothing", slow, func(w *world) {
		w.behind(0).alert().ends(journal.NotStalled, "").sentSinceSetup()
	}, optedIn)
	run(t, "a person's skip keeps to the confirmed partitions", slow, func(w *world) {
		request := policy.Request{Remedy: config.Skip}
		plan, err := w.behind(0).process.Plan(w.Context(), "orders", request)
		w.behind(1)
		if request.Confirmed = plan.Actions; err == nil {
			_, err = w.process.Heal(w.Context(), "orders", request)
		}
		if err != nil {
			w.Fatal(err)
		}
		if w.settle().healed(); w.latest().Actions[0].String() != "skip for partition 0" {
			w.Error(w.latest().Actions)
		}
	}, optedIn)
}

func TestSkipRefusals(t *testing.T) {
	for name, c := range map[string]struct {
		refusal policy.Refusal
		table   spec
		prepare func(*world)
	}{
		"not opted in":   {policy.FreshnessOff, slow, func(w *world) { w.reload(func(w *world) { w.settings.Freshness = false }) }},
		"upsert":         {policy.UpsertTable, spec{Upsert: "FULL"}, nil},
		"dedup":          {policy.DedupTable, spec{Dedup: true}, nil},
		"pauseless":      {policy.PauselessTable, spec{Pauseless: true}, nil},
		"several topics": {policy.UnsupportedStream, spec{Topics: 2}, nil},
		"a subset":       {policy.UnsupportedStream, spec{Subset: []int{1}}, nil},
		"Kinesis":        {policy.UnsupportedStream, spec{StreamType: "kinesis"}, nil},
		"old Pinot":      {policy.ReleaseTooOld, slow, func(w *world) { w.facts().IsAtLeast15 = false }},
		"no Kafka":       {policy.NoKafkaAccess, slow, func(w *world) { w.kafka = false; w.restart() }},
		"no service":     {policy.BackfillNotReady, slow, func(w *world) { w.ledger = nil; w.restart() }},
		"not set up":     {policy.BackfillNotReady, slow, nil},
		"from largest":   {policy.BackfillNotReady, slow, func(w *world) { w.behind(0).Configure(0, "stream.kafka.consumer.prop.auto.offset.reset", "") }},
		"a person's reset": {policy.AutoResetSet, slow, func(w *world) {
			w.behind(0).Configure(0, "realtime.segment.offsetAutoReset.timeThresholdSeconds", "60")
		}},
		"short retention": {policy.RetentionTooShort, slow, func(w *world) { w.behind(0).facts().Retention = 12 * time.Minute }},
		"earlier gaps":    {policy.RetentionTooShort, slow, func(w *world) { w.behind(0).facts().Owed = 300e6 }},
		"a size limit":    {policy.RetentionTooShort, slow, func(w *world) { w.behind(0).facts().BySize = true }},
		"paused":          {policy.PausedByOthers, slow, func(w *world) { w.behind(0).Pause(pinot.ReasonAdministrative, "mine") }},
		"on hold":         {policy.OnHold, slow, func(w *world) { w.behind(0).hold() }},
	} {
		run(t, name, c.table, func(w *world) {
			if c.prepare != nil {
				c.prepare(w)
			}
			before := w.cluster.Changes()
			w.breach().refused(c.refusal).sent(before...)
		}, optedIn)
	}
	run(t, "no cure sets off an auto reset that nothing backfills", busy, func(w *world) {
		w.Configure(0, "realtime.segment.offsetAutoReset.enable", "true")
		w.TakeOffline(0)
		w.alert().refused(policy.MaySkipRecords).sent()
	})
}

// Whatever happens at each of a skip's three calls, auto reset ends off.
func TestSkipNeverLeavesAutoResetOn(t *testing.T) {
	type deliver = func() *http.Response
	for name, mishap := range map[string]func(*world, deliver) (*http.Response, error){
		"killed before it": func(w *world, _ deliver) (*http.Response, error) { w.kill(); return nil, errLost },
		"killed after it":  func(w *world, d deliver) (*http.Response, error) { defer w.kill(); return d(), nil },
		"reply lost":       func(_ *world, d deliver) (*http.Response, error) { d(); return nil, errLost },
		"refused":          func(*world, deliver) (*http.Response, error) { return replyOf(http.StatusBadRequest), nil },
		"late": func(_ *world, d deliver) (*http.Response, error) {
			time.AfterFunc(3*time.Minute, func() { d() })
			return nil, errLost
		},
		"journal lost": func(w *world, d deliver) (*http.Response, error) {
			w.kill()
			w.disk.wipe()
			return d(), nil
		},
	} {
		for at, call := range []string{"on", "commit", "off"} {
			run(t, name+" at "+call, slow, func(w *world) {
				var changes atomic.Int64
				w.behind(0).setNetwork(func(r *http.Request, d deliver) (*http.Response, error) {
					if r.Method == http.MethodGet || r.URL.Path == "/sql" {
						return d(), nil
					}
					if int(changes.Add(1)) == at+1 {
						return mishap(w, d)
					}
					return d(), nil
				})
				_ = w.process.Notify([]engine.Alert{{Table: "orders", Freshness: true}})
				if w.wait(2 * time.Minute); int(changes.Load()) <= at {
					w.Fatal("the call was not made")
				}
				w.options.DryRun = true // undoing needs no gate
				w.restart()
				if w.wait(20 * time.Minute).settle(); w.AutoReset() {
					w.Errorf("auto reset is on: %+v", w.process.Incidents(""))
				}
			}, optedIn)
		}
	}
	run(t, "SIGTERM turns it off first", slow, func(w *world) {
		w.behind(0).after("/forceCommit", func() { w.BreakDeepStore(true) })
		_ = w.process.Notify([]engine.Alert{{Table: "orders", Freshness: true}})
		w.wait(time.Minute).process.terminate()
		w.sentSinceSetup(editConfig, forceCommit, editConfig)
	}, optedIn)
}
