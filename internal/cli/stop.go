package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	// stopGrace is how long a program has to end by itself after a signal. With the 20 s that
	// an undo may take, it is within the 30 s that Kubernetes gives by default.
	stopGrace = 5 * time.Second
	// exitBySignal, plus the signal's number, is what a shell gives for a program that a signal has ended.
	exitBySignal = 128
)

// A stopper ends a program at its first signal, whatever the program is waiting for. Only DelayExit holds it back.
type stopper struct {
	name    string
	stderr  io.Writer
	signals chan os.Signal
	// stopping is the program's context. It ends at the first signal.
	stopping context.Context
	stop     func()

	mu       sync.Mutex
	delays   int
	lastBusy time.Time // when the last delay ended
}

type stopperKey struct{}

func newStopper(name string, stderr io.Writer) *stopper {
	s := &stopper{name: name, signals: make(chan os.Signal, 1)}
	s.stopping, s.stop = context.WithCancel(context.WithValue(context.Background(), stopperKey{}, s))
	s.stderr = &impatientWriter{to: stderr, stopping: s.stopping.Done()}
	return s
}

// run returns the exit code. The program may still be running then.
func (s *stopper) run(program func(context.Context) error) int {
	ended := make(chan error, 1)
	go func() { ended <- program(s.stopping) }()
	var first os.Signal
	select {
	case err := <-ended:
		return s.report(err)
	case first = <-s.signals:
	}
	stacks := stacksFor(first)
	s.stop() // before any write, which a full pipe can block
	_, _ = s.stderr.Write(stacks)
	code := s.report(s.awaitEnd(ended, first))
	if slices.Contains(abortSignals, first) {
		return exitAborted
	}
	return code
}

// awaitEnd lets no later signal end anything, since the remediator may be lifting its pause.
func (s *stopper) awaitEnd(ended <-chan error, first os.Signal) error {
	for graceOver := time.After(stopGrace); ; {
		select {
		case err := <-ended:
			return err
		case later := <-s.signals:
			_, _ = s.stderr.Write(stacksFor(later))
		case <-graceOver:
			if left := s.graceLeft(); left > 0 {
				graceOver = time.After(left)
				continue
			}
			number, _ := first.(syscall.Signal)
			return Exit{exitBySignal + int(number), fmt.Errorf("stopped by a signal; what had not ended %s later was cut short", stopGrace)}
		}
	}
}

// graceLeft counts from the end of the last delay. Once there is none left it keeps the lock, so that no change can begin just before the exit.
func (s *stopper) graceLeft() time.Duration {
	s.mu.Lock()
	left := stopGrace - time.Since(s.lastBusy)
	if s.delays > 0 {
		left = stopGrace
	}
	if left > 0 {
		s.mu.Unlock()
	}
	return left
}

func (s *stopper) report(err error) (code int) {
	exit, ok := errors.AsType[Exit](err)
	if !ok && err != nil {
		exit = Exit{1, err}
	}
	if exit.Err != nil {
		s.say(exit.Err.Error())
	}
	return exit.Code
}

func (s *stopper) say(text string) { fmt.Fprintf(s.stderr, "%s: %s\n", s.name, Printable(text)) }

// DelayExit keeps a signal from ending the process until ctx ends. It is for undoing a change in Pinot.
// If a signal comes meanwhile, the user is told what the program is first doing, such as "lifting its pause".
func DelayExit(ctx context.Context, doing string) {
	s, ok := ctx.Value(stopperKey{}).(*stopper)
	if !ok { // the program is not a process of its own
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.delays++
	keepQuiet := context.AfterFunc(s.stopping, func() { s.say("stopping, but first " + doing) })
	context.AfterFunc(ctx, func() {
		keepQuiet()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.delays--
		s.lastBusy = time.Now()
	})
}
