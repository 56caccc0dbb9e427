package notice

import (
	"sync"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// How long news waits in a digest for more to join it.
const (
	// soon is for the first of a kind that needs a person, and for the end of a storm.
	soon = 30 * time.Second
	// repeatAfter is for more tables that need a person for a reason that has just been told.
	repeatAfter = 5 * time.Minute
	// progressAfter is for the rest. It is also how long a kind counts as just told.
	progressAfter = 10 * time.Minute
)

// A digest gathers the news of many incidents into one notice. It keeps only the latest news of each table.
type digest struct {
	// send reports whether there was room for the notice.
	send func(gathered) bool

	mu sync.Mutex
	gathered
	told   map[kind]time.Time
	due    time.Time // zero while nothing waits
	timer  *time.Timer
	closed bool
}

// gathered is what one notice will say.
type gathered struct {
	incidents map[string]journal.Incident // by table
	// open counts the incidents of a storm that have not ended. It is nil if no news came from a storm.
	open *int
}

func newDigest(send func(gathered) bool) *digest {
	return &digest{send: send, gathered: gathered{incidents: map[string]journal.Incident{}}, told: map[kind]time.Time{}}
}

// cannotWait reports whether records are lost or about to be, or a restart has cost a server. Such news is sent by itself, also in a storm.
func cannotWait(i journal.Incident) bool {
	aboutLoss := i.Refusal == policy.RowsLost || i.Refusal == policy.RecordsExpired || len(i.Losses) > 0
	return (aboutLoss || serverNotBack(i)) && !endedWithoutUs(i)
}

func serverNotBack(i journal.Incident) bool {
	return i.Outcome == journal.Failed && i.Refusal == policy.RestartsStopped
}

// add takes an incident, and for one of a storm how many of those are open. It fails once the digest is closed.
func (d *digest) add(i journal.Incident, open *int) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return false
	}
	if replaces(i, d.incidents[i.Table]) {
		d.incidents[i.Table] = i
	}
	if open != nil {
		d.open = open
	}
	d.sendWithin(d.waitFor(i))
	return true
}

// replaces reports whether a table's earlier news may go untold. A loss may not, and is here only because
// the queue was full. Nor may a failure give way to the refusal that follows from it, such as a cooldown.
func replaces(later, earlier journal.Incident) bool {
	refusedAfterFailure := earlier.Outcome == journal.Failed && later.Outcome == journal.Refused && later.Open()
	return cannotWait(later) || (!cannotWait(earlier) && !refusedAfterFailure)
}

func (d *digest) waitFor(i journal.Incident) time.Duration {
	k := kindOf(i)
	stormIsOver := d.open != nil && *d.open == 0
	justTold := time.Since(d.told[k]) < progressAfter
	switch {
	case stormIsOver || cannotWait(i):
		return soon
	case k.urgency == routine:
		return progressAfter
	case k == waitingKind && time.Since(d.told[k]) < 2*progressAfter: // these tables change only the name of their refusal
		return progressAfter
	case justTold:
		return repeatAfter
	}
	return soon
}

// drop forgets a table's news, when newer news of it is sent by itself.
func (d *digest) drop(table string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !cannotWait(d.incidents[table]) {
		delete(d.incidents, table)
	}
}

func (d *digest) sendWithin(wait time.Duration) {
	due := time.Now().Add(wait)
	if !d.due.IsZero() && !due.Before(d.due) {
		return
	}
	if d.timer != nil {
		d.timer.Stop()
	}
	d.due = due
	d.timer = time.AfterFunc(wait, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if !d.closed && !d.flush() {
			d.sendWithin(soon)
		}
	})
}

// flush fails, and keeps the news, if there is no room for the notice. The caller holds the lock.
func (d *digest) flush() bool {
	d.due = time.Time{}
	if len(d.incidents) > 0 && !d.send(d.gathered) {
		return false
	}
	for _, i := range d.incidents {
		d.told[kindOf(i)] = time.Now()
	}
	d.gathered = gathered{incidents: map[string]journal.Incident{}}
	return true
}

// close sends what waits, and reports whether there was room for it.
func (d *digest) close() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	if d.timer != nil {
		d.timer.Stop()
	}
	return d.flush()
}
