package engine

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/remediator/internal/repair"
)

// A worker sees one incident through. Only its own goroutine uses its fields.
type worker struct {
	Parts
	ctx     context.Context // ends at shutdown
	watches *semaphore.Weighted
	table   string
	handle  handle
	watch   *observe.Watch
	repair  *repair.Repair

	surveyed    surveyed
	lastWatched time.Time
	copiesRead  time.Time // between attempts
}

func newWorker(ctx context.Context, parts Parts, watches *semaphore.Weighted, h handle) *worker {
	w := &worker{Parts: parts, ctx: ctx, watches: watches, table: h.open.table, handle: h, lastWatched: time.Now()}
	w.watch = parts.Inspector.Watch(w.table)
	w.repair = repair.New(ctx, parts.Env, parts.Inspector.Cluster, w.watch, w.table, h)
	return w
}

func (w *worker) run() {
	for w.handle.Incident().Open() && w.ctx.Err() == nil {
		select {
		case <-w.ctx.Done():
		case job := <-w.handle.open.jobs:
			if job.unfinished {
				w.finishStep()
			} else {
				w.attempt(job.request)
			}
		case <-time.After(w.handle.watchInterval() - time.Since(w.lastWatched)):
			w.keepWatch()
			w.lastWatched = time.Now()
		}
	}
}

func (w *worker) isLive() bool { return w.Env.IsLive(w.table) }
