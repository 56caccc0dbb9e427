package engine

import (
	"errors"
	"time"

	"github.com/go-kit/log/level"
)

// writeTimeout is how long a write may take before the disk counts as hung.
const writeTimeout = 10 * time.Second

var errWriteHangs = errors.New("write the journal: the disk has not answered for " + writeTimeout.String())

// The writer takes the records to the disk in the background. Nobody holds the engine's lock meanwhile, so a disk that
// hangs stops only those who wait for it on purpose: whatever starts a change does, and nothing that undoes one.
// The engine's lock guards its fields.
type writer struct {
	writing      bool
	nextWrite    *write // nil if none has been asked for
	writeFailure error  // of the latest write
}

// A write is one transaction of the journal.
type write struct {
	done chan struct{}
	err  error
}

// wait must be called without the engine's lock.
func (w *write) wait(limit time.Duration) error {
	select {
	case <-w.done:
		return w.err
	case <-time.After(limit):
		return errWriteHangs
	}
}

// saveSoon returns the write that will carry all that has changed so far. The caller holds the lock.
func (e *Engine) saveSoon() *write {
	if e.nextWrite == nil {
		e.nextWrite = &write{done: make(chan struct{})}
	}
	if !e.writing {
		e.writing = true
		go e.writeAll()
	}
	return e.nextWrite
}

// saveNow returns once all that has changed so far is on the disk. The caller holds the lock, which is released meanwhile.
func (e *Engine) saveNow() error {
	write := e.saveSoon()
	if errors.Is(e.writeFailure, errWriteHangs) {
		return errWriteHangs
	}
	e.mu.Unlock()
	defer e.mu.Lock()
	return write.wait(writeTimeout)
}

func (e *Engine) writeAll() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for e.nextWrite != nil {
		write := e.nextWrite
		e.nextWrite = nil
		e.writeOnce(write)
	}
	e.writing = false
}

func (e *Engine) writeOnce(write *write) {
	if e.writeFailure == nil { // or each notification that is turned away would cost an old incident
		e.trim(e.world.Settings().KeepIncidents)
	}
	change := e.takeChange()
	finished := false
	alarm := time.AfterFunc(writeTimeout, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if !finished {
			e.noteWrite(errWriteHangs)
		}
	})
	defer alarm.Stop()

	e.mu.Unlock()
	write.err = e.world.Store.Save(change)
	e.mu.Lock()

	finished = true
	if write.err != nil {
		e.putBack(change)
	}
	e.noteWrite(write.err)
	close(write.done)
}

func (e *Engine) noteWrite(err error) {
	if err != nil && e.writeFailure == nil {
		level.Error(e.world.Logger).Log("msg", "Cannot write the journal, so no repair will start", "err", err)
		e.world.Notifier.Trouble("The journal cannot be written, so no repair will start: " + err.Error())
	}
	e.writeFailure = err
}
