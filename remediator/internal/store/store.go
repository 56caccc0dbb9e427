// Package store is the one writer of the journal. It writes in the background, so a disk that hangs stops
// only those who wait for it on purpose: whatever starts a change does, and nothing that undoes one.
package store

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// Timeout is how long a write may take before the disk counts as hung.
const Timeout = 10 * time.Second

var errHangs = errors.New("write the journal: the disk has not answered for " + Timeout.String())

// A Disk is an open journal.
type Disk interface {
	Save(journal.Change) error
}

// A Writer takes one write at a time to the disk. None of its methods waits for that.
type Writer struct {
	disk    Disk
	logger  log.Logger
	trouble func(text string)

	mu      sync.Mutex
	queue   []*Write // the first is under way
	next    *Write   // the one in the queue that will carry what is unwritten
	failure error    // of the latest write
	// The unwritten changes. A nil incident is one to delete.
	incidents map[uint64]*journal.Incident
	brakes    *journal.Brakes
}

// A Write is one transaction of the journal.
type Write struct {
	writer *Writer
	run    func() error
	done   chan struct{}
	err    error
}

// NewWriter returns a writer that logs it, and calls trouble, when the disk begins to fail or to hang.
func NewWriter(disk Disk, logger log.Logger, trouble func(text string)) *Writer {
	return &Writer{disk: disk, logger: logger, trouble: trouble, incidents: map[uint64]*journal.Incident{}}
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
	w.brakes = cmp.Or(change.Brakes, w.brakes)
	if w.next == nil {
		w.next = w.enqueue(w.saveUnwritten)
	}
	return w.next
}

// Failure returns the error of the latest write.
func (w *Writer) Failure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.failure
}

// Wait returns once the write is on the disk. After an error it may still get there.
func (w *Write) Wait(limit time.Duration) error {
	if errors.Is(w.writer.Failure(), errHangs) {
		return errHangs
	}
	select {
	case <-w.done:
		return w.err
	case <-time.After(limit):
		return errHangs
	}
}

// enqueue needs the writer's lock.
func (w *Writer) enqueue(run func() error) *Write {
	write := &Write{writer: w, run: run, done: make(chan struct{})}
	w.queue = append(w.queue, write)
	if len(w.queue) == 1 {
		go w.work(write)
	}
	return write
}

func (w *Writer) work(write *Write) {
	alarm := time.AfterFunc(Timeout, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if slices.Contains(w.queue, write) {
			w.note(errHangs)
		}
	})
	write.err = write.run()
	alarm.Stop()

	w.mu.Lock()
	defer w.mu.Unlock()
	w.note(write.err)
	close(write.done)
	w.queue = w.queue[1:]
	if len(w.queue) > 0 {
		go w.work(w.queue[0])
	}
}

func (w *Writer) note(err error) {
	if err != nil && w.failure == nil {
		level.Error(w.logger).Log("msg", "Cannot write the journal, so no repair will start", "err", err)
		w.trouble("The journal cannot be written, so no repair will start: " + err.Error())
	}
	w.failure = err
}

func (w *Writer) saveUnwritten() error {
	w.mu.Lock()
	w.next = nil
	incidents := maps.Clone(w.incidents)
	change := journal.Change{Brakes: w.brakes}
	w.mu.Unlock()
	for id, incident := range incidents {
		if incident == nil {
			change.Delete = append(change.Delete, id)
		} else {
			change.Put = append(change.Put, *incident)
		}
	}
	if err := w.disk.Save(change); err != nil {
		return err
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.incidents, func(id uint64, latest *journal.Incident) bool {
		written, wasWritten := incidents[id]
		return wasWritten && written == latest
	})
	if w.brakes == change.Brakes {
		w.brakes = nil
	}
	return nil
}
