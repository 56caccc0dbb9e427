package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// mostPlacing bounds the alerts about servers that are looked into at once. The others come again.
const mostPlacing = 8

// placeSoon turns an alert about a server into one about a table on it, since an incident is a table's. The caller holds the lock.
func (e *Engine) placeSoon(alert Alert) {
	if !e.hasRestartWay() || e.placing[alert.Server] || len(e.placing) >= mostPlacing {
		return
	}
	e.placing[alert.Server] = true
	e.running.Go(func() {
		if err := e.place(alert); err != nil && e.ctx.Err() == nil {
			level.Warn(e.world.Logger).Log("msg", "Cannot act on an alert about a server", "server", alert.Server, "err", err)
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.placing, alert.Server)
	})
}

// place leaves alone a server that has been shut down, as someone meant that.
func (e *Engine) place(alert Alert) error {
	shutDown, err := e.client().Restarting(e.ctx, alert.Server)
	if err != nil || shutDown {
		return err
	}
	e.mu.Lock()
	e.suspects[alert.Server] = time.Now()
	e.mu.Unlock()
	alert.Table = e.tableDealingWith(alert.Server)
	if alert.Table == "" {
		alert.Table, err = e.firstTableOn(e.ctx, alert.Server)
	}
	if alert.Table == "" {
		return err
	}
	return e.Notify([]Alert{alert})
}

// tableDealingWith returns the table whose open incident is about a server, or else one that has been told of it.
func (e *Engine) tableDealingWith(server string) (table string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, w := range e.workers {
		if lead, _ := w.asLead(); lead.Server == server {
			return w.table
		}
		if w.suspect == server {
			table = w.table
		}
	}
	return table
}

// firstTableOn returns a table that a server consumes for, and whose settings allow a restart.
func (e *Engine) firstTableOn(ctx context.Context, server string) (string, error) {
	tables, lastErr := e.client().Tables(ctx)
	for _, table := range tables {
		allowsRestart := slices.Contains(e.world.Settings().For(table).Remedies, config.RestartServer)
		if !allowsRestart || !e.world.Includes(table) {
			continue
		}
		consumes, err := consumesFor(ctx, e.client(), server, table)
		if consumes {
			return table, nil
		}
		lastErr = cmp.Or(err, lastErr)
	}
	return "", lastErr
}

func consumesFor(ctx context.Context, client *pinot.Client, server, table string) (bool, error) {
	ideal, err := client.IdealState(ctx, table)
	if err != nil {
		return false, err
	}
	for _, segment := range ideal.Newest {
		if segment.Replicas[server] == pinot.Consuming {
			pause, err := client.Pause(ctx, table)
			return err == nil && !pause.Active && !pause.Disabled, err
		}
	}
	return false, nil
}

// noteSuspect does nothing for an alert that names no server. The caller holds the lock.
func (w *worker) noteSuspect(server string, now time.Time) {
	if server == "" {
		return
	}
	if server != w.suspect {
		w.forgetAnswer()
	}
	w.suspect = server
	w.suspected = now
}

// recentSuspects returns the servers whose alerts still come. The caller holds the lock.
func (e *Engine) recentSuspects() []string {
	maps.DeleteFunc(e.suspects, func(_ string, told time.Time) bool { return time.Since(told) >= queuedFor })
	return slices.Sorted(maps.Keys(e.suspects))
}

// suspectOf returns the server that a table's incident has lately been told of. An old alert says nothing of a new outage.
func (e *Engine) suspectOf(table string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	if w := e.workers[table]; w != nil && time.Since(w.suspected) < notificationShelfLife {
		return w.suspect
	}
	return ""
}
