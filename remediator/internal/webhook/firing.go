package webhook

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/untrusted"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	// firesFor is how long an alert counts as firing with no word of it. The shipped route repeats one every 2m15s,
	// and Alertmanager tells nobody of the end of an alert that is silenced or inhibited.
	firesFor   = 3 * time.Minute
	mostFiring = 2000
	mostText   = 200
)

// clipped makes a sender's text fit to keep and to show.
func clipped(text string) string { return untrusted.Line(fmt.Sprintf("%.*s", mostText, text)) }

// list takes one more alert than is kept, so that the list shows that it is full.
func (n *notification) list(sent sentAlert, fires bool) {
	list := &n.resolved
	if fires {
		list = &n.firing
	}
	if len(*list) > mostFiring {
		return
	}
	*list = append(*list, status.Alert{
		Name:    clipped(sent.Labels["alertname"]),
		Table:   clipped(pinot.TableName(sent.Labels["table"])),
		Server:  clipped(sent.Labels["server"]),
		Summary: clipped(sent.Annotations["summary"]),
		Since:   plausible(sent.StartsAt),
	})
}

type alertKey struct{ name, table, server string }

func keyOf(a status.Alert) alertKey { return alertKey{a.Name, a.Table, a.Server} }

type heardAlert struct {
	status.Alert
	heard time.Time
}

// firingAlerts are those that have been sent, and have not ended.
type firingAlerts struct {
	mu     sync.Mutex
	alerts map[alertKey]heardAlert
	// overflowed is when an alert last found no room.
	overflowed time.Time
}

// note takes the ends first. An alert whose other labels change ends and fires in one message.
func (f *firingAlerts) note(firing, resolved []status.Alert, now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.expire(now)
	for _, alert := range resolved {
		delete(f.alerts, keyOf(alert))
	}
	for _, alert := range firing {
		known, isKnown := f.alerts[keyOf(alert)]
		if !isKnown && len(f.alerts) >= mostFiring {
			f.overflowed = now
			continue
		}
		alert.Since = cmp.Or(alert.Since, known.Since, now)
		f.alerts[keyOf(alert)] = heardAlert{alert, now}
	}
}

func (f *firingAlerts) expire(now time.Time) {
	maps.DeleteFunc(f.alerts, func(_ alertKey, a heardAlert) bool { return now.Sub(a.heard) > firesFor })
}

// at returns the alerts, oldest first, and whether others fire that found no room.
func (f *firingAlerts) at(now time.Time) (alerts []status.Alert, more bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.expire(now)
	alerts = make([]status.Alert, 0, len(f.alerts))
	for _, alert := range f.alerts {
		alerts = append(alerts, alert.Alert)
	}
	slices.SortFunc(alerts, func(a, b status.Alert) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Table, b.Table), cmp.Compare(a.Server, b.Server))
	})
	return alerts, now.Sub(f.overflowed) <= firesFor
}
