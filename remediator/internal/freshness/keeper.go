// Package freshness keeps the ledger of the records that a table lacks, and copies them to its backfill stream.
package freshness

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/go-kit/log"
	"golang.org/x/sync/semaphore"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// journalTimeout is how long a caller waits for the journal, at most.
const journalTimeout = 30 * time.Second

// A Store is a journal.
type Store interface {
	Ledgers() (map[string]journal.Ledger, error)
	SaveLedger(table string, ledger *journal.Ledger) error
}

// Clients are those in use. A reload replaces them.
type Clients struct {
	Pinot *pinot.Client
	Kafka Kafka // nil: no Kafka access
	// MarkerLag is the longest run of offsets that may be only transaction markers.
	MarkerLag int64
}

// World is what the keeper works with.
type World struct {
	Clients  func() Clients
	Settings func() config.Remediation
	Includes func(table string) bool
	Store    Store
	// Notify is told of gaps of one table that have come to the same state. Unless they are dropped, they are of one kind. It must not block.
	Notify func([]journal.Gap)
	Logger log.Logger
}

// A Keeper holds every table's ledger. What it shows has been written to the journal.
type Keeper struct {
	world World
	wake  chan struct{}
	hints chan string // tables
	// writing is held from the reading of a ledger to the end of its write. A disk that hangs holds it, and never mu.
	writing *semaphore.Weighted

	mu     sync.Mutex
	tables map[string]*tableState
	// hinted has when a table was last searched on a hint. That is zero while it waits for its turn.
	hinted map[string]time.Time
}

// A tableState is what the keeper holds of one table.
type tableState struct {
	scanning *semaphore.Weighted
	// searching is held during a search for holes and jumps, and guards metadata.
	searching *semaphore.Weighted
	metadata  metadataCache

	// The keeper's lock guards these.
	ledger  journal.Ledger
	copying bool
	// readiness is read only while a gap waits for a person.
	readiness readiness
	copyStatus
}

func newTableState(ledger journal.Ledger) *tableState {
	return &tableState{scanning: semaphore.NewWeighted(1), searching: semaphore.NewWeighted(1), metadata: metadataCache{}, ledger: ledger}
}

// A copyStatus is how a table's copy is going.
type copyStatus struct {
	waiting  string  // why it stands still
	speed    float64 // in offsets a second; 0 is unknown
	consumed int64   // Pinot's offset in the backfill topic
	advanced time.Time
}

// Open loads the ledgers. Nothing is searched or copied until Run.
func Open(world World) (*Keeper, error) {
	ledgers, err := world.Store.Ledgers()
	if err != nil {
		return nil, err
	}
	k := &Keeper{
		world:   world,
		wake:    make(chan struct{}, 1),
		hints:   make(chan string, mostHints),
		writing: semaphore.NewWeighted(1),
		tables:  map[string]*tableState{},
		hinted:  map[string]time.Time{},
	}
	for table, ledger := range ledgers {
		k.tables[table] = newTableState(upgraded(ledger))
	}
	return k, nil
}

// Run searches for gaps and copies them, until ctx ends. objection says why nothing of a table may be copied just now, or is empty.
func (k *Keeper) Run(ctx context.Context, objection func(table string) string) {
	var running sync.WaitGroup
	defer running.Wait()
	// Two loops, so that the tables which count on a backfill do not wait behind a thousand that do not.
	running.Go(func() { k.scanForever(ctx, scanOptedInEvery, k.scanOptedIn) })
	running.Go(func() { k.scanForever(ctx, scanOthersEvery, k.scanOthers) })
	running.Go(func() { k.followHints(ctx) })
	for {
		k.mu.Lock()
		for table, state := range k.tables {
			if !state.copying && slices.ContainsFunc(state.ledger.Gaps, isOpen) {
				state.copying = true
				c := &copier{Keeper: k, table: table, state: state, objection: objection, logger: log.With(k.world.Logger, "table", table)}
				running.Go(func() { c.run(ctx) })
			}
		}
		k.mu.Unlock()
		select {
		case <-ctx.Done():
			return
		case <-k.wake:
		}
	}
}

func isOpen(g journal.Gap) bool { return g.State == journal.GapOpen }

// isFinished reports whether a gap has come to a state that it never leaves.
func isFinished(g journal.Gap) bool {
	return g.State == journal.GapClosed || g.State == journal.GapLost
}

func (k *Keeper) stateOf(table string) *tableState {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.tables[table] == nil {
		k.tables[table] = newTableState(journal.Ledger{})
	}
	return k.tables[table]
}

func (k *Keeper) tableNames() []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Sorted(maps.Keys(k.tables))
}

func (k *Keeper) ledger(table string) journal.Ledger {
	k.mu.Lock()
	defer k.mu.Unlock()
	if state := k.tables[table]; state != nil {
		return state.ledger
	}
	return journal.Ledger{}
}

// update changes a ledger and writes it. If either fails, the ledger stays as it was.
// A write that outlasts ctx may still succeed, and no other change is made until it has ended.
func (k *Keeper) update(ctx context.Context, table string, change func(*journal.Ledger) error) error {
	return k.write(ctx, func() (func() error, error) {
		before := k.ledger(table)
		ledger := before.Clone()
		if err := change(&ledger); err != nil {
			return nil, err
		}
		if reflect.DeepEqual(ledger, before) {
			return nil, nil
		}
		return func() error { return k.save(table, ledger) }, nil
	})
}

// write runs prepare, and then the write that it returns, if any. Nobody waits for the disk beyond their context.
func (k *Keeper) write(ctx context.Context, prepare func() (func() error, error)) error {
	ctx, cancel := context.WithTimeout(ctx, journalTimeout)
	defer cancel()
	if err := k.writing.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("wait for an earlier write to the journal: %w", err)
	}
	save, err := prepare()
	if save == nil {
		k.writing.Release(1)
		return err
	}
	saved := make(chan error, 1)
	go func() {
		defer k.writing.Release(1)
		saved <- save()
	}()
	select {
	case err := <-saved:
		return err
	case <-ctx.Done():
		return fmt.Errorf("wait for a write to the journal: %w", ctx.Err())
	}
}

func (k *Keeper) save(table string, ledger journal.Ledger) error {
	if err := k.world.Store.SaveLedger(table, &ledger); err != nil {
		return err
	}
	state := k.stateOf(table)
	k.mu.Lock()
	defer k.mu.Unlock()
	state.ledger = ledger
	select {
	case k.wake <- struct{}{}:
	default:
	}
	return nil
}

// forget drops the ledger of a table that has been deleted.
func (k *Keeper) forget(ctx context.Context, table string) error {
	return k.write(ctx, func() (func() error, error) {
		k.announceDropped(k.ledger(table).Gaps, "The table has been deleted.")
		return func() error { return k.remove(table) }, nil
	})
}

func (k *Keeper) remove(table string) error {
	if err := k.world.Store.SaveLedger(table, nil); err != nil {
		return err
	}
	state := k.stateOf(table)
	k.mu.Lock()
	defer k.mu.Unlock()
	state.ledger = journal.Ledger{} // which ends its copier
	delete(k.tables, table)
	return nil
}
