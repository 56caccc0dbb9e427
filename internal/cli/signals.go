package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/pprof"
	"slices"
	"sync/atomic"
	"syscall"
)

// exitAborted is the code with which Go itself exits on an abort signal.
const exitAborted = 2

var (
	stopSignals = []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	// On these Go would print every goroutine's stack, and exit at once. They are caught only when a process sends them:
	// a real fault still panics. The signals that are in neither list, such as SIGUSR1, do nothing to a Go program.
	abortSignals = []os.Signal{
		syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGILL, syscall.SIGTRAP, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGSEGV, syscall.SIGSYS, platformAbortSignal,
	}
)

// stopOnSignals returns a context that ends at the first signal that would have ended the process.
// Later ones end nothing, since the remediator may be lifting its pause.
// aborted reports whether the first was an abort signal, and if so waits until the stacks have been printed.
func stopOnSignals(stderr io.Writer) (_ context.Context, aborted func() bool) {
	signal.Ignore(syscall.SIGPIPE) // a closed stdout or stderr then only fails the write
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, slices.Concat(stopSignals, abortSignals)...)
	ctx, stop := context.WithCancel(context.Background())
	var firstAborts atomic.Bool
	printed := make(chan struct{})
	go func() {
		first := <-signals
		firstAborts.Store(slices.Contains(abortSignals, first))
		report := stacksFor(first)
		stop() // before the write, which a full pipe can block
		_, _ = stderr.Write(report)
		close(printed)
		for later := range signals {
			_, _ = stderr.Write(stacksFor(later))
		}
	}()
	return ctx, func() bool {
		if !firstAborts.Load() {
			return false
		}
		<-printed
		return true
	}
}

// stacksFor returns every goroutine's stack for an abort signal, and nothing for another.
func stacksFor(received os.Signal) []byte {
	if !slices.Contains(abortSignals, received) {
		return nil
	}
	const likeAPanic = 2
	var report bytes.Buffer
	fmt.Fprintf(&report, "Stopping on the signal %q. The goroutines were:\n\n", received)
	_ = pprof.Lookup("goroutine").WriteTo(&report, likeAPanic) // a buffer takes every write
	return report.Bytes()
}

// StopOnHangup is for commands that end with their terminal. Under nohup, SIGHUP stays ignored.
func StopOnHangup(ctx context.Context) (_ context.Context, stop func()) {
	if signal.Ignored(syscall.SIGHUP) {
		return ctx, func() {}
	}
	return signal.NotifyContext(ctx, syscall.SIGHUP)
}

// ReloadOnHangup is for services: from now on SIGHUP does not end the process, and Serve reloads the config.
func (r *Runtime) ReloadOnHangup() { signal.Notify(r.hangups, syscall.SIGHUP) }
