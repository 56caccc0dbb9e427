package freshness

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

const backfillPartition = 10000

// A world is the simulated table "orders" with a backfill stream, a backfill topic that has transactions, and a keeper that can be killed.
type world struct {
	*testing.T
	*pinottest.Table
	cluster *pinottest.Cluster
	keeper  *Keeper
	stop    func()

	mu        sync.Mutex
	settings  config.Remediation
	objection string
	ledgers   map[string]journal.Ledger
	topic     []entry // by offset
	notices   []journal.Gap
	// mishap is asked at each step that has an effect: before it, and after it.
	mishap func() error
}

// An entry's value is the partition and offset that it was copied from.
type entry struct {
	value              string
	pending, committed bool
}

func run(t *testing.T, name string, story func(*world)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			w := &world{T: t, cluster: pinottest.New(), settings: config.Default().Remediation, ledgers: map[string]journal.Ledger{}}
			w.settings.Freshness, w.settings.BackfillRate = true, 100
			w.Table = w.cluster.AddTable(pinottest.TableSpec{Name: "orders", Speed: 1000})
			client := pinottest.NewClient(w.cluster)
			table, err := client.TableConfig(t.Context(), "orders")
			w.must(errors.Join(err, client.Apply(t.Context(), pinot.AddBackfillStream("orders", table, "orders/1")), client.Apply(t.Context(), pinot.RunValidation("orders", false))))
			w.start()
			story(w.wait(time.Second))
		})
	})
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

// A process is one life of the keeper. Once dead, it reaches neither Kafka nor the disk.
type process struct {
	*world
	dead atomic.Bool
}

var (
	errKilled  = errors.New("killed")
	errNetwork = errors.New("connection reset by peer")
)

func (w *world) start() {
	p := &process{world: w}
	clients := Clients{Pinot: pinottest.NewClient(w.cluster), Kafka: p}
	keeper, err := Open(World{
		Clients:  func() Clients { return clients },
		Settings: func() (s config.Remediation) { w.locked(func() { s = w.settings }); return s },
		Includes: func(string) bool { return true }, Store: p, Logger: log.NewNopLogger(),
		Notify: func(gaps []journal.Gap) { w.locked(func() { w.notices = append(w.notices, gaps...) }) },
	})
	w.must(err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { keeper.Run(ctx, func() (s string) { w.locked(func() { s = w.objection }); return s }) })
	w.keeper, w.stop = keeper, func() {
		p.dead.Store(true)
		cancel()
		running.Wait()
	}
	w.Cleanup(w.stop)
}

func (w *world) restart() *world {
	w.stop()
	w.start()
	return w
}

func (p *process) step(effect func()) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	mishap := func() (err error) {
		if p.dead.Load() {
			return errKilled
		}
		if p.mishap != nil {
			err = p.mishap()
		}
		p.dead.Store(errors.Is(err, errKilled))
		return err
	}
	if err := mishap(); err != nil {
		return err
	}
	effect()
	return mishap()
}

func (p *process) Ledgers() (ledgers map[string]journal.Ledger, _ error) {
	p.locked(func() { ledgers = maps.Clone(p.ledgers) })
	return ledgers, nil
}

func (p *process) SaveLedger(table string, ledger *journal.Ledger) error {
	return p.step(func() {
		if delete(p.ledgers, table); ledger != nil {
			p.ledgers[table] = ledger.Clone()
		}
	})
}

func (p *process) Topic(ctx context.Context, brokers, name string) (stream.Topic, error) {
	return p.cluster.Topic(ctx, brokers, name)
}

func (p *process) Read(ctx context.Context, from stream.Position, to int64, most int) (records []*kgo.Record, next int64, err error) {
	topic, err := p.Topic(ctx, from.Brokers, from.Topic)
	if err != nil || from.Offset < topic.Partitions[from.Partition].Start {
		return nil, 0, errors.New("offset out of range")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for next = from.Offset; next < to && len(records) < most; next++ {
		if from.Topic != "orders/1" {
			records = append(records, &kgo.Record{Value: fmt.Append(nil, from.Partition, "@", next)})
		} else if p.topic[next].committed {
			records = append(records, &kgo.Record{Value: []byte(p.topic[next].value)})
		}
	}
	return records, next, nil
}

func (*process) Describe(_ context.Context, _, topic string) (Description, error) {
	return Description{Name: topic}, nil
}

func (*process) Create(context.Context, string, Topic) error { return errors.ErrUnsupported }

func (p *process) Writer(context.Context, string, string) (Writer, error) {
	if err := p.step(func() { p.endTransaction(false) }); err != nil {
		return nil, err
	}
	return p, nil
}

// endTransaction writes the marker, and only then may Pinot read on.
func (w *world) endTransaction(commit bool) {
	var n int64
	for i := range w.topic {
		if e := &w.topic[i]; e.pending {
			e.pending, e.committed, n = false, commit, n+1
		}
	}
	if n > 0 {
		w.topic = append(w.topic, entry{})
		w.Produce(backfillPartition, n+1)
	}
}

func (p *process) Write(_ context.Context, records []*kgo.Record, beforeCommit func(journal.Range) error) error {
	var written journal.Range
	err := p.step(func() {
		written = journal.Range{From: int64(len(p.topic)), To: int64(len(p.topic) + len(records))}
		for _, r := range records {
			p.topic = append(p.topic, entry{value: string(r.Value), pending: true})
		}
	})
	if err == nil {
		err = beforeCommit(written)
	}
	if err != nil {
		return err
	}
	return p.step(func() { p.endTransaction(true) })
}

func (p *process) Committed(_ context.Context, offset int64) (committed bool, err error) {
	err = p.step(func() { committed = p.topic[offset].committed })
	return committed, err
}

func (*process) Close() {}

func (w *world) wait(d time.Duration) *world {
	time.Sleep(d)
	synctest.Wait() // what the others did meanwhile may now be read
	return w
}

// skip has Pinot jump over n records of partition 0, and the keeper see it.
func (w *world) skip(n int64) *world {
	w.Produce(0, n)
	w.Jump(0)
	_, _ = w.keeper.Scan(w.Context(), "orders") // or else the next scan does
	return w
}

func (w *world) gaps(want ...string) []Report {
	w.Helper()
	reports := w.keeper.Reports("orders")
	var have []string
	for _, r := range slices.Backward(reports) {
		have = append(have, fmt.Sprintf("%d:%d-%d %s", r.Partition, r.From, r.To, r.State))
	}
	if !slices.Equal(have, want) {
		w.Fatalf("want gaps %q, have %q\n%+v", want, have, reports)
	}
	return reports
}

func (w *world) copies() (values []string) {
	w.locked(func() {
		for _, e := range w.topic {
			if e.committed {
				values = append(values, e.value)
			}
		}
	})
	return values
}

// copied checks that the backfill topic has these offsets of partition 0, once each and in order, and nothing else.
func (w *world) copied(ranges ...journal.Range) {
	w.Helper()
	var want []string
	for _, r := range ranges {
		for offset := r.From; offset < r.To; offset++ {
			want = append(want, "0@"+strconv.FormatInt(offset, 10))
		}
	}
	if have := w.copies(); !slices.Equal(have, want) {
		w.Fatalf("want the %d records of %v copied, have %d: %.300v", len(want), ranges, len(have), fmt.Sprint(have))
	}
}
