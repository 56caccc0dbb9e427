package notice

import "sync"

// An urgency is a notice's place in the queue.
type urgency int

const (
	routine urgency = iota
	needsPerson
	ownTrouble // such as a pause that may still be on
	urgencies
)

// queueLength is the room of each urgency, so that a flood of one kind of notice never pushes out another.
const queueLength = 100

// roomForDigests is kept free, as a digest carries the notices for which the queue had no room.
const roomForDigests = 10

// A queue gives out the most urgent notice first, and notices of the same urgency in order.
type queue struct {
	mu      sync.Mutex
	changed *sync.Cond
	waiting [urgencies][]message
	closed  bool

	// Of the notice that was taken last.
	sending urgency
	abandon func()
}

func newQueue() *queue {
	q := &queue{abandon: func() {}}
	q.changed = sync.NewCond(&q.mu)
	return q
}

// add reports whether there was room.
func (q *queue) add(m message) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	room := queueLength
	if m.isDigest {
		room += roomForDigests
	}
	if q.closed || len(q.waiting[m.urgency]) >= room {
		return false
	}
	for _, lower := range q.waiting[:m.urgency] {
		for i := range lower {
			if m.table != "" && lower[i].table == m.table {
				lower[i].overtaken = true
			}
		}
	}
	q.waiting[m.urgency] = append(q.waiting[m.urgency], m)
	q.changed.Signal()
	return true
}

// take waits for a notice. It fails once the queue is closed and empty. abandon ends the sending of that notice.
func (q *queue) take(abandon func()) (message, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for {
		if u, found := q.mostUrgent(); found {
			m := q.waiting[u][0]
			q.waiting[u] = q.waiting[u][1:]
			q.sending = u
			q.abandon = abandon
			return m, true
		}
		if q.closed {
			return message{}, false
		}
		q.changed.Wait()
	}
}

// close gives the time that is left to the most urgent notices, even if another is being sent.
func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.changed.Signal()
	if u, found := q.mostUrgent(); found && u > q.sending {
		q.abandon()
	}
}

func (q *queue) mostUrgent() (_ urgency, found bool) {
	for u := urgencies - 1; u >= routine; u-- {
		if len(q.waiting[u]) > 0 {
			return u, true
		}
	}
	return routine, false
}
