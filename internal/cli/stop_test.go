package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

type lockedText struct {
	sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(p)
}

// terminate sends SIGTERM twice, and returns the exit code and how long after the first signal it came.
func terminate(s *stopper, program func(context.Context) error) (code int, took time.Duration) {
	started := time.Now()
	go func() {
		s.signals <- syscall.SIGTERM
		s.signals <- syscall.SIGTERM
	}()
	return s.run(program), time.Since(started)
}

func TestASignalEndsTheProgramUnlessItIsUndoingAChange(t *testing.T) {
	const undoing = "program: stopping, but first lifting its pause\n"
	const cutShort = "program: stopped by a signal; what had not ended 5s later was cut short\n"
	undo := func(ctx context.Context, limit, takes time.Duration) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
		defer cancel()
		DelayExit(ctx, "lifting its pause")
		time.Sleep(takes)
	}
	for name, c := range map[string]struct {
		work func(context.Context)
		code int
		took time.Duration
		said string
	}{
		"it ends by itself": {func(ctx context.Context) { <-ctx.Done() }, 1, 0, "program: interrupted\n"},
		"it hangs":          {func(context.Context) { time.Sleep(time.Hour) }, 143, stopGrace, cutShort},
		"it undoes": {func(ctx context.Context) { undo(ctx, time.Minute, 18*time.Second) },
			1, 18 * time.Second, undoing + "program: interrupted\n"},
		"it undoes, and then hangs": {func(ctx context.Context) {
			undo(ctx, time.Minute, 18*time.Second)
			time.Sleep(time.Hour)
		}, 143, 18*time.Second + stopGrace, undoing + cutShort},
		"its undo outlasts its limit": {func(ctx context.Context) { undo(ctx, 20*time.Second, time.Hour) },
			143, 20*time.Second + stopGrace, undoing + cutShort},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var said lockedText
				s := newStopper("program", &said)
				code, took := terminate(s, func(ctx context.Context) error {
					c.work(ctx)
					return errors.New("interrupted")
				})
				if code != c.code || took != c.took || said.text.String() != c.said {
					t.Errorf("exit code %d after %s, with %q", code, took, said.text.String())
				}
				time.Sleep(2 * time.Hour) // there is no exit to end the program
			})
		})
	}
}

// A fullPipe takes nothing until it is closed.
type fullPipe chan struct{}

func (p fullPipe) Write([]byte) (int, error) {
	<-p
	return 0, syscall.EPIPE
}

func TestAFullStderrDoesNotHoldUpAnUndo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stderr := make(fullPipe)
		defer close(stderr)
		s := newStopper("program", stderr)
		code, took := terminate(s, func(ctx context.Context) error {
			ctx, done := context.WithCancel(context.WithoutCancel(ctx))
			defer done()
			DelayExit(ctx, "lifting its pause")
			for range 100 {
				fmt.Fprintln(s.stderr, "a line of the log")
			}
			return nil
		})
		if code != 0 || took != writePatience {
			t.Errorf("exit code %d after %s", code, took)
		}
	})
}
