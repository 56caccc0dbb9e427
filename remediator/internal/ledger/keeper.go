// Package ledger finds the records that a table lacks, keeps them as gaps, and takes a person's decisions on them.
// It changes nothing in Pinot or Kafka, and calls neither the engine nor the copier: both are its clients.
//
// A scan finds the gaps between adjacent segments, and a search finds holes and jumps. A loss is offsets that Pinot will never get.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/go-kit/log"
	"golang.org/x/sync/semaphore"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/store"
	"github.com/pinot-guard/pinot-guard/remediator/internal/topics"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// Clients are those in use. A reload replaces them.
type Clients struct {
	Pinot *pinot.Client
	Kafka topics.Kafka // nil: no Kafka access
	// MarkerLag is the longest run of offsets that may be only transaction markers.
	MarkerLag int64
}

// World is what the keeper works with.
type World struct {
	Clients  func() Clients
	Settings func() config.Remediation
	Includes func(table string) bool
	Writer   *store.Writer
	// Notify is told of gaps of one table that have come to the same state. Unless they are dropped, they are of one kind. It must not block.
	Notify func([]journal.Gap)
	// Dropping is handed the gaps of one table that are about to leave the ledger. It must not block.
	Dropping func([]journal.Gap)
	Logger   log.Logger
}

func (w World) optedIn(table string) bool { return w.Settings().For(table).Freshness }

// A Keeper holds every table's ledger. Each gap that it shows has been written to the journal.
type Keeper struct {
	world   World
	changed chan struct{}
	hints   *hintQueue
	// writing is held from the reading of a ledger to the end of its write. A slow disk holds it, and never mu.
	writing *semaphore.Weighted

	mu     sync.Mutex
	tables map[string]*tableState
}

// A tableState is what the keeper holds of one table.
type tableState struct {
	scanning *semaphore.Weighted
	// searching is held during a search for holes and jumps, and guards metadata.
	searching *semaphore.Weighted
	metadata  metadataCache

	// The keeper's lock guards these.
	ledger journal.Ledger
	// readiness is read only while a gap waits for a person.
	readiness  readiness
	copyStatus CopyStatus
}

// New takes the ledgers that a journal had. Until Run, it looks for gaps only when it is asked to.
func New(world World, ledgers map[string]journal.Ledger) *Keeper {
	k := &Keeper{
		world:   world,
		changed: make(chan struct{}, 1),
		hints:   &hintQueue{tables: make(chan string, mostHints), searched: map[string]time.Time{}},
		writing: semaphore.NewWeighted(1),
		tables:  map[string]*tableState{},
	}
	for table, ledger := range ledgers {
		k.stateOf(table).ledger = ledger
	}
	return k
}

func (k *Keeper) stateOf(table string) *tableState {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.tables[table] == nil {
		k.tables[table] = &tableState{scanning: semaphore.NewWeighted(1), searching: semaphore.NewWeighted(1), metadata: metadataCache{}}
	}
	return k.tables[table]
}

// Tables lists those that have a ledger.
func (k *Keeper) Tables() []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Sorted(maps.Keys(k.tables))
}

// withState runs use under the lock, unless the table is not known.
func (k *Keeper) withState(table string, use func(*tableState)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if state := k.tables[table]; state != nil {
		use(state)
	}
}

// Ledger returns a table's ledger, which the caller must not change.
func (k *Keeper) Ledger(table string) (ledger journal.Ledger) {
	k.withState(table, func(state *tableState) { ledger = state.ledger })
	return ledger
}

// Changed has a value when some ledger has changed since the last one was taken. It serves one reader.
func (k *Keeper) Changed() <-chan struct{} { return k.changed }

// Update changes a ledger and writes it. If either fails, the ledger stays as it was.
func (k *Keeper) Update(ctx context.Context, table string, change func(*journal.Ledger) error) error {
	return k.write(ctx, func() error {
		before := k.Ledger(table)
		ledger := before.Clone()
		if err := change(&ledger); err != nil || reflect.DeepEqual(ledger, before) {
			return err
		}
		if err := k.save(table, &ledger).Wait(store.Timeout); err != nil {
			k.save(table, &before) // or the writer would try the change again
			return err
		}
		k.keep(table, ledger)
		return nil
	})
}

// ErrNotOpen means that a person has dismissed a gap, or that its table has gone.
var ErrNotOpen = errors.New("the gap is no longer open")

// UpdateOpenGap is Update for one gap.
func (k *Keeper) UpdateOpenGap(ctx context.Context, table string, id int, change func(*journal.Gap)) error {
	return k.Update(ctx, table, func(l *journal.Ledger) error {
		g := l.Gap(id)
		if g == nil || !g.IsOpen() {
			return ErrNotOpen
		}
		change(g)
		return nil
	})
}

// note is Update for what holds whether or not it can be written down. After a failure the writer tries again.
func (k *Keeper) note(ctx context.Context, table string, change func(*journal.Ledger)) error {
	return k.write(ctx, func() error {
		ledger := k.Ledger(table).Clone()
		change(&ledger)
		k.keep(table, ledger)
		return k.save(table, &ledger).Wait(store.Timeout)
	})
}

func (k *Keeper) write(ctx context.Context, do func() error) error {
	if err := k.writing.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("wait for an earlier write to the journal: %w", err)
	}
	defer k.writing.Release(1)
	return do()
}

func (k *Keeper) save(table string, ledger *journal.Ledger) *store.Write {
	return k.world.Writer.Save(journal.Change{Ledgers: map[string]*journal.Ledger{table: ledger}})
}

func (k *Keeper) keep(table string, ledger journal.Ledger) {
	state := k.stateOf(table)
	k.mu.Lock()
	defer k.mu.Unlock()
	state.ledger = ledger
	select {
	case k.changed <- struct{}{}:
	default:
	}
}

// forget drops the ledger of a table that has been deleted.
func (k *Keeper) forget(ctx context.Context, table string) error {
	return k.write(ctx, func() error {
		k.world.announceDropped(k.Ledger(table).Gaps, "The table has been deleted.")
		k.mu.Lock()
		delete(k.tables, table)
		k.mu.Unlock()
		return k.save(table, nil).Wait(store.Timeout)
	})
}
