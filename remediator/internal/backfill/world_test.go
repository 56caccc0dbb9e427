package backfill

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
	"github.com/pinot-guard/pinot-guard/remediator/internal/store"
	"github.com/pinot-guard/pinot-guard/remediator/internal/topics"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// The stories here test the ledger too, since what it finds is judged by what gets copied.
const (
	backfillPartition = 10000
	// These two are the ledger's, as the manual gives them.
	keptGaps        = 200
	scanOthersEvery = 10 * time.Minute
)

// A world is the simulated table "orders" with a backfill stream, a backfill topic that has transactions, and a keeper that can be killed.
type world struct {
	*testing.T
	*pinottest.Table
	cluster *pinottest.Cluster
	keeper  *ledger.Keeper
	stop    func()

	mu        sync.Mutex
	settings  config.Remediation
	objection string
	ledgers   map[string]journal.Ledger
	topic     []entry // by offset
	notices   []journal.Gap
	dropped   []journal.Gap
	// writer is the one that Kafka lets write, and writers counts those that have been opened.
	writer   *fakeWriter
	writers  int
	closes   atomic.Int64
	topicIDs map[string]string
	// shortReads is how many of the coming reads of a topic give an end that is short by shortBy.
	shortReads map[string]int
	shortBy    int64
	// diskHangs, if set, holds every write to a journal up until it is closed.
	diskHangs chan struct{}
	// readFails is asked at each read of Kafka or Pinot.
	readFails func() bool
	// requests counts those to Pinot. edit, if set, may change the body of a reply, and failing is the start of the paths that fail.
	requests int
	edit     func(path, body string) string
	failing  string
	// compactedBelow, if set, makes the source a compacted topic that has no record below that offset.
	compactedBelow int64
	// tombstonesBelow is the offset below which the source's records have no value.
	tombstonesBelow int64
	// hasStamps gives the source's records their times.
	hasStamps bool
	// kafkaLeftOut means that the config file leaves the table's Kafka cluster out.
	kafkaLeftOut bool
	// mishap is asked at each step that has an effect: before it, and after it.
	mishap func() error
}

// An entry's value is the partition and offset that it was copied from.
type entry struct {
	value              string
	headers            []kgo.RecordHeader
	pending, committed bool
}

func run(t *testing.T, name string, story func(*world)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			w := &world{T: t, cluster: pinottest.New(), settings: config.Default().Remediation, ledgers: map[string]journal.Ledger{}}
			w.settings.Freshness = true
			w.settings.BackfillRate = 100
			w.topicIDs = map[string]string{"orders/0": "source", "orders/1": "backfill"}
			w.shortReads = map[string]int{}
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
	// disk is the journal, if it is not the world's.
	disk map[string]journal.Ledger
}

var (
	errKilled  = errors.New("killed")
	errNetwork = errors.New("connection reset by peer")
)

func (w *world) start() { w.keeper, w.stop = (&process{world: w}).start() }

// startAnother starts a second remediator, with a journal of its own.
func (w *world) startAnother() *ledger.Keeper {
	keeper, _ := (&process{world: w, disk: map[string]journal.Ledger{}}).start()
	w.wait(time.Second)
	return keeper
}

func (p *process) start() (_ *ledger.Keeper, stop func()) {
	clients := ledger.Clients{Pinot: pinottest.NewClient(p), Kafka: p, MarkerLag: 10}
	settings := func() (s config.Remediation) {
		p.locked(func() { s = p.settings })
		return s
	}
	world := World{
		Clients:  func() ledger.Clients { return clients },
		Settings: settings,
		Includes: func(string) bool { return true },
		Gate:     p,
		Logger:   log.NewNopLogger(),
	}
	ledgers, err := p.Ledgers()
	p.must(err)
	keeper := ledger.New(ledger.World{
		Dropping: func(gaps []journal.Gap) { p.locked(func() { p.dropped = append(p.dropped, gaps...) }) },
		Clients:  world.Clients,
		Settings: world.Settings,
		Includes: world.Includes,
		Writer:   p.journalWriter(),
		Logger:   log.NewNopLogger(),
		Notify: func(gaps []journal.Gap) {
			if !p.dead.Load() {
				p.locked(func() { p.notices = append(p.notices, gaps...) })
			}
		},
	}, ledgers)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { keeper.Run(ctx) })
	running.Go(func() { Run(ctx, keeper, world) })
	stop = func() {
		p.locked(func() { p.dead.Store(true) })
		cancel()
		running.Wait()
	}
	p.Cleanup(stop)
	return keeper, stop
}

func (w *world) CopyObjection(string) (s string) {
	w.locked(func() { s = w.objection })
	return s
}

func (w *world) snapshot() (ledgers map[string]journal.Ledger) {
	w.locked(func() { ledgers = maps.Clone(w.ledgers) })
	return ledgers
}

// restore restarts the keeper on another journal. With nil, the journal is lost.
func (w *world) restore(ledgers map[string]journal.Ledger) *world {
	w.stop()
	w.locked(func() {
		clear(w.ledgers)
		maps.Copy(w.ledgers, ledgers)
	})
	w.start()
	return w
}

func (w *world) remakeTopics() {
	w.locked(func() {
		w.RecreateTopic()
		for name := range w.topicIDs {
			w.topicIDs[name] += "-again"
		}
	})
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
	p.locked(func() { ledgers = maps.Clone(p.journal()) })
	for table, l := range ledgers {
		ledgers[table] = journal.MigrateLedger(l)
	}
	return ledgers, nil
}

func (p *process) journalWriter() *store.Writer {
	return store.NewWriter(p, log.NewNopLogger(), func(string) {})
}

func (p *process) Save(change journal.Change) error {
	var hangs chan struct{}
	p.locked(func() { hangs = p.diskHangs })
	if hangs != nil {
		<-hangs
	}
	return p.step(func() {
		for table, ledger := range change.Ledgers {
			delete(p.journal(), table)
			if ledger != nil {
				p.journal()[table] = ledger.Clone()
			}
		}
	})
}

func (p *process) journal() map[string]journal.Ledger {
	if p.disk != nil {
		return p.disk
	}
	return p.ledgers
}

func (p *process) read() (err error) {
	p.locked(func() {
		if p.readFails != nil && p.readFails() {
			err = errNetwork
		}
	})
	return err
}

func (p *process) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := p.read(); err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests++
	if p.failing != "" && strings.HasPrefix(r.URL.Path, p.failing) {
		return nil, errNetwork
	}
	reply, err := p.cluster.RoundTrip(r)
	if err != nil || p.edit == nil {
		return reply, err
	}
	body, err := io.ReadAll(reply.Body)
	reply.Body = io.NopCloser(strings.NewReader(p.edit(r.URL.Path, string(body))))
	return reply, err
}

// Topic counts an open transaction in the backfill topic's end, as Kafka does.
func (p *process) Topic(ctx context.Context, brokers, name string) (stream.Topic, error) {
	if err := p.read(); err != nil {
		return stream.Topic{}, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	topic, err := p.cluster.Topic(ctx, brokers, name)
	if err != nil {
		return topic, err
	}
	held := topic.Partitions[0]
	if name == "orders/1" {
		held.To += p.uncommitted()
	}
	if p.shortReads[name] > 0 {
		p.shortReads[name]--
		held.To = max(held.From, held.To-p.shortBy)
	}
	topic.Partitions[0] = held
	return topic, nil
}

func (w *world) uncommitted() (n int64) {
	for _, e := range slices.Backward(w.topic) {
		if !e.pending {
			break
		}
		n++
	}
	return n
}

func (p *process) Read(ctx context.Context, from stream.Position, to int64, most int) (records []*kgo.Record, next int64, err error) {
	if err := p.read(); err != nil {
		return nil, from.Offset, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	topic, err := p.cluster.Topic(ctx, from.Brokers, from.Topic)
	held := topic.Partitions[from.Partition]
	if err != nil || from.Offset < held.From {
		return nil, from.Offset, errors.New("offset out of range")
	}
	const fetchSize = 730 // so that a fetch can end inside a transaction
	for next = from.Offset; next < min(to, held.To) && len(records) < min(most, fetchSize); next++ {
		if from.Topic != "orders/1" {
			if next < p.compactedBelow {
				continue
			}
			record := &kgo.Record{Offset: next}
			if p.hasStamps {
				stamped, err := p.cluster.NextRecord(ctx, stream.Position{Topic: from.Topic, Partition: from.Partition, Offset: next})
				if err != nil {
					return nil, from.Offset, err
				}
				record.Timestamp = stamped.Time
			}
			if next >= p.tombstonesBelow {
				record.Value = fmt.Append(nil, from.Partition, "@", next)
			}
			records = append(records, record)
		} else if e := p.topic[next]; e.committed {
			records = append(records, &kgo.Record{Offset: next, Value: []byte(e.value), Headers: e.headers})
		}
	}
	return records, next, nil
}

func (p *process) Describe(_ context.Context, _, topic string) (d stream.Description, _ error) {
	if err := p.read(); err != nil {
		return d, err
	}
	p.locked(func() {
		d = stream.Description{Name: topic, ID: p.topicIDs[topic], Settings: stream.Settings{"cleanup.policy": "delete"}}
		if p.compactedBelow > 0 && topic != "orders/1" {
			d.Settings["cleanup.policy"] = "compact,delete"
		}
	})
	return d, nil
}

func (p *process) LeftOut(string) (leftOut bool) {
	p.locked(func() { leftOut = p.kafkaLeftOut })
	return leftOut
}

func (p *process) CheckWriter(context.Context, string, string) error { return p.read() }

func (*process) Create(context.Context, string, topics.Spec) error { return errors.ErrUnsupported }

type fakeWriter struct{ *process }

func (p *process) Writer(context.Context, string, string) (topics.Writer, error) {
	writer := &fakeWriter{p}
	err := p.step(func() {
		p.endTransaction(kgo.TryAbort)
		p.writer = writer
		p.writers++
	})
	if err != nil {
		return nil, err
	}
	return writer, nil
}

// unlessFenced is a step that Kafka takes only from the newest writer.
func (f *fakeWriter) unlessFenced(effect func()) error {
	var fenced error
	err := f.step(func() {
		if f.writer != f {
			fenced = kerr.ProducerFenced
			return
		}
		effect()
	})
	return errors.Join(err, fenced)
}

// endTransaction writes the marker, and only then may Pinot read on.
func (w *world) endTransaction(end kgo.TransactionEndTry) {
	n := w.uncommitted()
	if n == 0 {
		return
	}
	for i := len(w.topic) - int(n); i < len(w.topic); i++ {
		w.topic[i].pending = false
		w.topic[i].committed = end == kgo.TryCommit
	}
	w.topic = append(w.topic, entry{})
	w.Produce(backfillPartition, n+1)
}

func (f *fakeWriter) Write(_ context.Context, records []*kgo.Record, beforeCommit func(offsets.Range) error) error {
	var written offsets.Range
	err := f.unlessFenced(func() {
		written = offsets.Range{From: int64(len(f.topic)), To: int64(len(f.topic) + len(records))}
		for _, r := range records {
			r.Offset = int64(len(f.topic))
			f.topic = append(f.topic, entry{value: string(r.Value), headers: r.Headers, pending: true})
		}
	})
	if err == nil {
		err = beforeCommit(written)
	}
	if err != nil {
		return err
	}
	return f.unlessFenced(func() { f.endTransaction(kgo.TryCommit) })
}

func (f *fakeWriter) Close() { f.closes.Add(1) }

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

func (w *world) gaps(want ...string) []ledger.Report {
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
func (w *world) copied(ranges ...offsets.Range) {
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
