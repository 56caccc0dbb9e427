package ledger

import (
	"context"
	"maps"
	"sync"
	"time"
)

const (
	// A table is searched on a hint at most once in hintEvery.
	hintEvery = time.Minute
	// mostHints bounds the queue. Alertmanager repeats an alert that found no room.
	mostHints = 1000
)

// Hint has a table searched for holes and jumps soon. It never blocks, and needs Run.
func (k *Keeper) Hint(table string) {
	if k.world.Includes(table) {
		k.hints.add(table)
	}
}

type hintQueue struct {
	tables chan string

	mu sync.Mutex
	// searched has when a table was last searched on a hint. That is zero while it waits for its turn.
	searched map[string]time.Time
}

func newHintQueue() *hintQueue {
	return &hintQueue{tables: make(chan string, mostHints), searched: map[string]time.Time{}}
}

func (q *hintQueue) add(table string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	maps.DeleteFunc(q.searched, func(_ string, searched time.Time) bool {
		return !searched.IsZero() && time.Since(searched) >= hintEvery
	})
	if _, recent := q.searched[table]; recent {
		return
	}
	select {
	case q.tables <- table:
		q.searched[table] = time.Time{}
	default:
	}
}

// serve searches one table at a time, until ctx ends.
func (q *hintQueue) serve(ctx context.Context, search func(ctx context.Context, table string)) {
	for {
		select {
		case <-ctx.Done():
			return
		case table := <-q.tables:
			search(ctx, table)
			q.mu.Lock()
			q.searched[table] = time.Now()
			q.mu.Unlock()
		}
	}
}
