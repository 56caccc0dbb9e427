package backfill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/copymark"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
	"github.com/pinot-guard/pinot-guard/remediator/internal/topics"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fakeKafka stands for whatever brokers a table names, and has a topic "source" with a retention of one hour.
func fakeKafka(t *testing.T) topics.Kafka {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	must(t, err)
	t.Cleanup(cluster.Close)
	pool := stream.NewPool([]stream.Cluster{{Brokers: cluster.ListenAddrs()}})
	t.Cleanup(pool.Close)
	kafka := topics.Through(pool)
	must(t, kafka.Create(t.Context(), "", topics.Spec{Name: "source", Partitions: 1, Replicas: 1, Config: map[string]string{"retention.ms": "3600000"}}))
	return kafka
}

func TestTheTopicShowsWhatBecameOfAnEarlierWritersBatch(t *testing.T) {
	kafka, ctx := fakeKafka(t), t.Context()
	records := []*kgo.Record{
		{Key: []byte("k"), Value: []byte("v"), Headers: []kgo.RecordHeader{{Key: "h", Value: []byte("1")}, {Key: "h"}}, Timestamp: time.Now().Add(-time.Minute).Truncate(time.Millisecond)},
		{Offset: 3, Key: []byte{}, Timestamp: time.Now().Truncate(time.Millisecond)},
	}
	topic, err := kafka.Describe(ctx, "", "source")
	if err != nil || len(topic.ID) != 22 {
		t.Fatal(topic, err)
	}
	gap := journal.Gap{Topic: "orders", TopicID: "id", Partition: 2}
	var batches []offsets.Range
	old, err := kafka.Writer(ctx, "", "source")
	must(t, err)
	defer old.Close()
	must(t, kafka.CheckWriter(ctx, "", "source"))
	must(t, old.Write(ctx, markedCopies(gap, records), func(written offsets.Range) error {
		batches = append(batches, written)
		return kafka.CheckWriter(ctx, "", "source") // which must not cut the writer off
	}))
	var successor topics.Writer
	if old.Write(ctx, markedCopies(gap, records), func(written offsets.Range) error {
		batches = append(batches, written)
		successor, err = kafka.Writer(ctx, "", "source")
		return nil
	}) == nil {
		t.Error("a writer that had been replaced could still commit")
	}
	must(t, err)
	defer successor.Close()
	for i, want := range []bool{true, false} {
		err := confirmUnwritten(ctx, kafka, pinot.Stream{Topic: "source"}, batches[i])
		if _, committed := errors.AsType[waitReason](err); committed != want || (err != nil) != want {
			t.Errorf("batch %v: committed is %t (%v)", batches[i], committed, err)
		}
	}
	for i, want := range []string{"orders:id:2:0:1", "orders:id:2:1:4"} {
		records[i].Headers = append(records[i].Headers, kgo.RecordHeader{Key: "pinot-guard.origin", Value: []byte(want)})
	}
	copies, _, err := kafka.Read(ctx, stream.Position{Topic: "source", ReadCommitted: true}, 100, 100)
	copies = slices.DeleteFunc(copies, copymark.IsSpacer)
	kept := cmp.Transformer("kept", func(r *kgo.Record) []any { return []any{r.Key, r.Value, r.Headers, r.Timestamp} })
	if diff := cmp.Diff(records, copies, kept); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

type fakeEngine struct {
	sources observe.Sources
	held    bool
	// gate, if set, refuses every change.
	gate      error
	performed []string
}

func (e *fakeEngine) IsLive(string) bool { return e.gate == nil }
func (e *fakeEngine) IsHeld(string) bool { return e.held }

func (e *fakeEngine) Observe(ctx context.Context, table string) (*facts.Look, error) {
	watch := (&observe.Cluster{Sources: func() observe.Sources { return e.sources }}).Watch(table)
	watch.Thorough = true
	return watch.Look(ctx), nil
}

func (e *fakeEngine) Perform(ctx context.Context, _, _, _ string, calls []string, do func(context.Context) error) error {
	if e.gate != nil {
		return e.gate
	}
	e.performed = calls
	return do(ctx)
}

func (e *fakeEngine) installer(kafka topics.Kafka) Installer {
	return Installer{
		Clients:  func() ledger.Clients { return ledger.Clients{Pinot: e.sources.Pinot, Kafka: kafka} },
		Settings: func() config.Remediation { return config.Default().Remediation },
		Engine:   e,
	}
}

func TestSetup(t *testing.T) {
	kafka, cluster := fakeKafka(t), pinottest.New()
	cluster.AddTable(pinottest.TableSpec{Name: "orders", FromLargest: true}).Configure(0, "stream.kafka.topic.name", "source")
	sources := observe.Sources{Pinot: pinottest.NewClient(cluster), Limits: health.DefaultLimits()}
	engine := &fakeEngine{sources: sources, gate: errors.New("a gate is closed")}
	installer := engine.installer(kafka)
	setup := func(topic string, confirmed ...string) (SetupPlan, error) {
		return installer.Setup(t.Context(), SetupRequest{Table: "orders", Topic: topic, Confirmed: confirmed})
	}

	writer, err := kafka.Writer(t.Context(), "", "source")
	must(t, err)
	defer writer.Close()
	must(t, writer.Write(t.Context(), []*kgo.Record{{}}, func(offsets.Range) error { return nil }))
	if plan, err := setup("source"); err != nil || plan.Refusal != policy.BackfillNotReady {
		t.Errorf("a topic that has records was taken: %+v, %v", plan, err)
	}
	plan, err := setup("")
	if text := fmt.Sprint(plan.Topic, plan.Calls); err != nil || !strings.Contains(text, "retention.ms:608400000") || strings.Contains(text, "stream-secret") {
		t.Fatal(text, err)
	}
	engine.held = true
	if onHold, err := setup("", plan.Calls...); !errors.Is(err, engine.gate) || !strings.Contains(onHold.NotNow, "on hold") {
		t.Fatal(onHold, err)
	}
	if _, err := kafka.Describe(t.Context(), "", "orders-backfill"); !errors.Is(err, kerr.UnknownTopicOrPartition) {
		t.Fatal("the topic was made behind a closed gate: ", err)
	}
	engine.held = false
	engine.gate = nil
	_, otherPlan := setup("other", plan.Calls...)
	_, badName := setup("no/name")
	if slices.ContainsFunc([]error{otherPlan, badName}, func(err error) bool { return !errors.Is(err, ledger.ErrRefused) }) || len(cluster.Changes()) > 0 {
		t.Fatal(otherPlan, badName, cluster.Changes())
	}

	_, err = setup("", plan.Calls...)
	must(t, err)
	if !slices.Equal(engine.performed, plan.Calls) {
		t.Errorf("want %q on record, have %q", plan.Calls, engine.performed)
	}
	if plan, err := setup(""); err != nil || plan.Refusal != "" || len(plan.Calls) > 0 || len(cluster.Changes()) != 2 {
		t.Errorf("want nothing left to do after two calls, have %+v, %v, %q", plan, err, cluster.Changes())
	}
}

func TestARecordThatFitsItsSourceOnlyCompressedIsCopied(t *testing.T) {
	kafka := fakeKafka(t)
	must(t, kafka.Create(t.Context(), "", *topics.BackfillSpec("backfill", stream.Description{Replicas: 1, Settings: stream.Settings{"max.message.bytes": "1048588"}})))
	writer, err := kafka.Writer(t.Context(), "", "backfill")
	must(t, err)
	defer writer.Close()
	must(t, writer.Write(t.Context(), []*kgo.Record{{Value: make([]byte, 4<<20)}}, func(offsets.Range) error { return nil }))
}
