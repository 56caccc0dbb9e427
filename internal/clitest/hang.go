package clitest

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// AsProgram is set in the environment of a test binary that is to run as the program.
const AsProgram = "PINOT_GUARD_TEST_RUN_MAIN"

// A Hang is a command line that waits for ever.
type Hang struct {
	Args   []string
	Stdout *os.File // if nil, it is kept with stderr
	// Reached is closed once the program waits.
	Reached <-chan struct{}
	// Codes are the exit codes that it may have.
	Codes []int
}

// EndOnFirstSignal runs the test binary as the program, for all the hangs side by side, and sends each process one signal.
func EndOnFirstSignal(t *testing.T, signal syscall.Signal, hangs map[string]Hang) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var running sync.WaitGroup
	defer running.Wait()
	for name, hang := range hangs {
		running.Go(func() {
			var printed strings.Builder
			cmd := exec.CommandContext(ctx, os.Args[0], hang.Args...) //nolint:gosec // the test's own binary
			cmd.Env = append(os.Environ(), AsProgram+"=1")
			cmd.Stdout = &printed
			cmd.Stderr = &printed
			if hang.Stdout != nil {
				cmd.Stdout = hang.Stdout
			}
			if err := cmd.Start(); err != nil {
				t.Error(err)
				return
			}
			select {
			case <-hang.Reached:
				_ = cmd.Process.Signal(signal) // a failure shows in the exit code
			case <-ctx.Done():
				t.Errorf("%s: the hang was not reached", name)
			}
			_ = cmd.Wait()
			if !slices.Contains(hang.Codes, cmd.ProcessState.ExitCode()) {
				t.Errorf("%s: want an exit code of %v, have %s and\n%s", name, hang.Codes, cmd.ProcessState, &printed)
			}
		})
	}
}

// SilentServer takes connections on loopback, and never answers.
func SilentServer(t *testing.T) (address string, reached <-chan struct{}) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	connected := make(chan struct{})
	go func() {
		first, err := listener.Accept() // the others wait in the queue
		if err != nil {
			return
		}
		defer first.Close()
		close(connected)
		<-t.Context().Done()
	}()
	return listener.Addr().String(), connected
}

// SilentFile is a FIFO to which nothing is ever written.
func SilentFile(t *testing.T) (path string, reached <-chan struct{}) {
	path = filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	opened := make(chan struct{})
	go func() {
		writer, err := os.OpenFile(path, os.O_WRONLY, 0) // it waits for a reader
		if err != nil {
			return
		}
		defer writer.Close()
		close(opened)
		<-t.Context().Done()
	}()
	return path, opened
}

// UnreadPipe is a pipe of which only the first byte is read. A larger output than it holds then waits.
func UnreadPipe(t *testing.T) (writer *os.File, reached <-chan struct{}) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = writer.Close()
		_ = reader.Close()
	})
	begun := make(chan struct{})
	go func() {
		if _, err := reader.Read(make([]byte, 1)); err == nil {
			close(begun)
		}
	}()
	return writer, begun
}
