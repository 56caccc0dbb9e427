// Package freshness keeps the ledger of the records that a table has skipped, and copies them to its backfill stream.
package freshness

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/go-kit/log"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Store is a journal.
type Store interface {
	Ledgers() (map[string]journal.Ledger, error)
	SaveLedger(table string, ledger *journal.Ledger) error
}

// Clients are those in use. A reload replaces them.
type Clients struct {
	Pinot *pinot.Client
	Kafka Kafka // nil: no Kafka access
}

// World is what the keeper works with.
type World struct {
	Clients  func() Clients
	Settings func() config.Remediation
	Includes func(table string) bool
	Store    Store
	// Notify is told of gaps of one table that have come to the same state. It must not block.
	Notify func([]journal.Gap)
	Logger log.Logger
}

// A Keeper holds every table's ledger. What it shows has been written to the journal.
type Keeper struct {
	world World
	wake  chan struct{}

	mu     sync.Mutex
	tables map[string]*tableState
}

// A tableState is what the keeper holds of one table.
type tableState struct {
	scanning sync.Mutex

	// The keeper's lock guards these.
	ledger  journal.Ledger
	copying bool
	copyStatus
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
	k := &Keeper{world: world, wake: make(chan struct{}, 1), tables: map[string]*tableState{}}
	for table, ledger := range ledgers {
		k.tables[table] = &tableState{ledger: ledger}
	}
	return k, nil
}

// Run searches for gaps and copies them, until ctx ends. objection says why nothing may be copied just now, or is empty.
func (k *Keeper) Run(ctx context.Context, objection func() string) {
	var running sync.WaitGroup
	defer running.Wait()
	// Two loops, so that the tables which count on a backfill do not wait behind a thousand that do not.
	running.Go(func() { k.scanForever(ctx, scanOptedInEvery, k.scanOptedIn) })
	running.Go(func() { k.scanForever(ctx, scanOthersEvery, k.scanOthers) })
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

func (k *Keeper) stateOf(table string) *tableState {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.tables[table] == nil {
		k.tables[table] = &tableState{}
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
func (k *Keeper) update(table string, change func(*journal.Ledger) error) error {
	state := k.stateOf(table)
	k.mu.Lock()
	defer k.mu.Unlock()
	ledger := state.ledger.Clone()
	if err := change(&ledger); err != nil {
		return err
	}
	if reflect.DeepEqual(ledger, state.ledger) {
		return nil
	}
	if err := k.world.Store.SaveLedger(table, &ledger); err != nil {
		return err
	}
	state.ledger = ledger
	select {
	case k.wake <- struct{}{}:
	default:
	}
	return nil
}
