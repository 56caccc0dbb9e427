// Package store is the one writer of the journal. It writes in the background, so a disk that hangs stops
// only those who wait for it on purpose: whatever starts a change does, and nothing that undoes one.
package store

import (
	"cmp"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// Timeout is how long a write may take before the disk counts as hung.
const Timeout = 10 * time.Second

// ErrHangs is the error of a write that has not ended, and so may still succeed.
var ErrHangs = errors.New("write the journal: the disk has not answered for " + Timeout.String())

// A Disk is an open journal.
type Disk interface {
	Save(journal.Change) error
}

// A Writer takes one write at a time to the disk. None of its methods waits for that.
type Writer struct {
	disk    Disk
	logger  log.Logger
	trouble func(text string)

	mu            sync.Mutex
	current, next *Write
	failure       error // of the latest write
	// The latest form of whatever is unwritten. Nil in a map means that it is to be deleted.
	incidents map[uint64]*journal.Incident
	ledgers   map[string]*journal.Ledger
	brakes    *journal.Brakes
}

// A Write is one transaction of the journal.
type Write struct {
	writer *Writer
	done   chan struct{}
	err    error
}

// NewWriter returns a writer that logs it, and calls trouble, when the disk begins to fail or to hang.
func NewWriter(disk Disk, logger log.Logger, trouble func(text string)) *Writer {
	return &Writer{disk: disk, logger: logger, trouble: trouble, incidents: map[uint64]*journal.Incident{}, ledgers: map[string]*journal.Ledger{}}
}

// Save returns the write that carries a change and all earlier ones. What a write fails to store goes with the next.
func (w *Writer) Save(change journal.Change) *Write {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, incident := range change.Put {
		w.incidents[incident.ID] = &incident
	}
	for _, id := range change.Delete {
		w.incidents[id] = nil
	}
	maps.Copy(w.ledgers, change.Ledgers)
	w.brakes = cmp.Or(change.Brakes, w.brakes)
	write := cmp.Or(w.next, &Write{writer: w, done: make(chan struct{})})
	w.next = write
	if w.current == nil {
		w.startNext()
	}
	return write
}

// Failure returns the error of the latest write.
func (w *Writer) Failure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.failure
}

// Wait returns once the write is on the disk. It does not wait for a disk that is known to hang.
func (w *Write) Wait(limit time.Duration) error {
	if errors.Is(w.writer.Failure(), ErrHangs) {
		return ErrHangs
	}
	select {
	case <-w.done:
		return w.err
	case <-time.After(limit):
		return ErrHangs
	}
}

// startNext needs the lock.
func (w *Writer) startNext() {
	write := w.next
	w.current = write
	w.next = nil
	incidents := maps.Clone(w.incidents)
	change := journal.Change{Brakes: w.brakes, Ledgers: maps.Clone(w.ledgers)}
	for id, incident := range incidents {
		if incident == nil {
			change.Delete = append(change.Delete, id)
		} else {
			change.Put = append(change.Put, *incident)
		}
	}
	go func() {
		write.err = w.saveWatched(write, change)
		w.mu.Lock()
		defer w.mu.Unlock()
		if write.err == nil {
			dropWritten(w.incidents, incidents)
			dropWritten(w.ledgers, change.Ledgers)
			if w.brakes == change.Brakes {
				w.brakes = nil
			}
		}
		w.note(write.err)
		close(write.done)
		w.current = nil
		if w.next != nil {
			w.startNext()
		}
	}()
}

func (w *Writer) saveWatched(write *Write, change journal.Change) error {
	alarm := time.AfterFunc(Timeout, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.current == write {
			w.note(ErrHangs)
		}
	})
	defer alarm.Stop()
	return w.disk.Save(change)
}

// dropWritten keeps whatever has changed again during its write.
func dropWritten[Key comparable, Record any](unwritten, written map[Key]*Record) {
	for key, record := range written {
		if unwritten[key] == record {
			delete(unwritten, key)
		}
	}
}

func (w *Writer) note(err error) {
	if err != nil && w.failure == nil {
		level.Error(w.logger).Log("msg", "Cannot write the journal, so no repair will start", "err", err)
		w.trouble("The journal cannot be written, so no repair will start: " + err.Error())
	}
	w.failure = err
}
