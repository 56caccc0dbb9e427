package cli

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/pprof"
	"slices"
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

// catchSignals takes the signals that would have ended the process.
func (s *stopper) catchSignals() {
	signal.Ignore(syscall.SIGPIPE) // a closed stdout or stderr then only fails the write
	signal.Notify(s.signals, slices.Concat(stopSignals, abortSignals)...)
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
	if s, ok := ctx.Value(stopperKey{}).(*stopper); ok {
		signal.Notify(s.signals, syscall.SIGHUP)
	}
	return signal.NotifyContext(ctx, syscall.SIGHUP)
}

// ReloadOnHangup is for services: from now on SIGHUP does not end the process, and Serve reloads the config.
func (r *Runtime) ReloadOnHangup() { signal.Notify(r.hangups, syscall.SIGHUP) }
