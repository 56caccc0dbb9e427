package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/go-kit/log/level"
)

// mostSeeking bounds the alerts about servers that are looked into at once. The others come again.
const mostSeeking = 8

// serverAlerts are the alerts that say a server is down or hangs.
type serverAlerts struct {
	// seeking has the servers for which a table is being sought, and told when each server's last alert came.
	seeking map[string]bool
	told    map[string]time.Time
}

// recent returns the servers whose alerts still come.
func (s serverAlerts) recent() []string {
	maps.DeleteFunc(s.told, func(_ string, told time.Time) bool { return time.Since(told) >= queuedFor })
	return slices.Sorted(maps.Keys(s.told))
}

// assignSoon turns an alert about a server into one about a table on it, since an incident is a table's.
func (e *Engine) assignSoon(f *fleet, alert Alert) {
	if !f.env.HasRestartWay() || f.servers.seeking[alert.Server] || len(f.servers.seeking) >= mostSeeking {
		return
	}
	f.servers.seeking[alert.Server] = true
	e.running.Go(func() {
		if err := e.assign(alert); err != nil && e.ctx.Err() == nil {
			level.Warn(e.parts.Env.Logger).Log("msg", "Cannot act on an alert about a server", "server", alert.Server, "err", err)
		}
		f := e.fleet.lock()
		defer f.unlock()
		delete(f.servers.seeking, alert.Server)
	})
}

// assign leaves alone a server that has been shut down, as someone meant that.
func (e *Engine) assign(alert Alert) error {
	shutDown, err := e.parts.Env.Client().Restarting(e.ctx, alert.Server)
	if err != nil || shutDown {
		return err
	}
	alert.Table = e.noteServerAlert(alert.Server)
	if alert.Table == "" {
		alert.Table, err = e.parts.Surveyor.FirstTableOn(e.ctx, alert.Server)
	}
	if alert.Table == "" {
		return err
	}
	return e.Notify([]Alert{alert})
}

// noteServerAlert returns the table whose open incident is about that server, or else one that has been told of it.
func (e *Engine) noteServerAlert(server string) (table string) {
	f := e.fleet.lock()
	defer f.unlock()
	f.servers.told[server] = time.Now()
	for _, o := range f.open {
		if lead, _ := o.asLead(f.brakes.InForce().RestartsStopped); lead.Server == server {
			return o.table
		}
		if o.suspect == server {
			table = o.table
		}
	}
	return table
}
