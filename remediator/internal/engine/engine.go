// Package engine runs incidents. For each it looks at Pinot again, asks the policy, writes its intent down, and has the step taken.
//
// The state that tables share is the fleet, and one lock guards it. The Engine takes requests from outside.
// Each open incident has a worker, which is a goroutine that reaches the fleet only through its handle.
package engine

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/inspect"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/listing"
	"github.com/pinot-guard/pinot-guard/remediator/internal/metrics"
	"github.com/pinot-guard/pinot-guard/remediator/internal/store"
	"github.com/pinot-guard/pinot-guard/remediator/internal/survey"
)

// retryWriteAfter is how soon a journal that has failed is tried again, if nothing else is written.
const retryWriteAfter = 30 * time.Second

// Parts are what the engine works with. None of them can reach its lock.
type Parts struct {
	Env       *env.Env
	Inspector *inspect.Inspector
	Surveyor  *survey.Surveyor
	Listing   *listing.Listing
	Counters  *metrics.Counters
}

// An Engine has one worker for each open incident, and so at most one for each table.
type Engine struct {
	ctx     context.Context // ends at shutdown
	parts   Parts
	fleet   fleetLock
	watches *semaphore.Weighted
	// Goroutines are added only under the lock, and only before ctx has ended.
	running sync.WaitGroup
}

// New returns an engine that knows no incident and no brake until Start. It runs until ctx ends.
func New(ctx context.Context, parts Parts, writer *store.Writer) *Engine {
	e := &Engine{ctx: ctx, parts: parts, watches: semaphore.NewWeighted(inspect.ConcurrentWatches)}
	e.fleet = fleetLock{newFleet(ctx, parts, writer, e.startWorker)}
	return e
}

// Start takes what the journal holds, and sets about whatever that shows to be unfinished.
func (e *Engine) Start(stored journal.State) {
	f := e.fleet.lock()
	defer f.unlock()
	f.load(stored)
	e.running.Go(func() {
		for sleep.For(e.ctx, retryWriteAfter) {
			if !e.JournalWritable() {
				e.Save()
			}
		}
	})
}

func (e *Engine) startWorker(o *openIncident) {
	e.running.Go(newWorker(e.ctx, e.parts, e.watches, handle{fleet: e.fleet, open: o}).run)
}

// Wait returns when the engine has stopped.
func (e *Engine) Wait() {
	<-e.ctx.Done()
	e.fleet.lock().unlock() // whoever was adding a goroutine has done so
	e.running.Wait()
	_ = e.Save().Wait(store.Timeout) // a failure has been reported, and the next start finishes whatever the journal shows unfinished
}

// Save writes the journal even if nothing has changed. A failure is reported as that of any write.
func (e *Engine) Save() *store.Write {
	f := e.fleet.lock()
	defer f.unlock()
	return f.save()
}
