package stack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A Process is one program that we started, and can stop and start again.
type Process struct {
	name    string
	args    []string
	env     []string
	logFile string

	mu     sync.Mutex
	cmd    *exec.Cmd
	exited chan struct{}
}

// A group owns processes and the folder that they work in.
type group struct {
	dir       string
	processes []*Process
}

func (g *group) start(name string, env []string, args ...string) (*Process, error) {
	p := &Process{name: name, args: args, env: env, logFile: filepath.Join(g.dir, name+".log")}
	g.processes = append(g.processes, p)
	return p, p.Start()
}

// kill ends every process at once; nothing that they hold is worth a graceful stop.
func (g *group) kill() {
	for _, p := range g.processes {
		p.Stop(syscall.SIGKILL)
	}
}

// Logs returns the last lines of every process's output.
func (g *group) Logs(lines int) string {
	var all strings.Builder
	for _, p := range g.processes {
		fmt.Fprintf(&all, "--- %s ---\n%s\n", p.name, p.Log(lines))
	}
	return all.String()
}

func (g *group) write(name, text string) (string, error) {
	path := filepath.Join(g.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, []byte(text), 0o644)
}

// Start starts the process, unless it is running.
func (p *Process) Start() error {
	if p.running() {
		return nil
	}
	out, err := os.OpenFile(p.logFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer out.Close()
	cmd := exec.Command(p.args[0], p.args[1:]...)
	cmd.Dir = filepath.Dir(p.logFile)
	cmd.Env = append(os.Environ(), p.env...)
	cmd.Stdout, cmd.Stderr = out, out
	cmd.SysProcAttr = childAttributes()
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start %s: %w", p.name, err)
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the log says why
		close(exited)
	}()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cmd, p.exited = cmd, exited
	return nil
}

func (p *Process) current() (*exec.Cmd, chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cmd, p.exited
}

func (p *Process) running() bool {
	cmd, exited := p.current()
	select {
	case <-exited:
		return false
	default:
		return cmd != nil
	}
}

// PID is the id of the running process, or 0 if it has ended.
func (p *Process) PID() int {
	if !p.running() {
		return 0
	}
	cmd, _ := p.current()
	return cmd.Process.Pid
}

// Signal sends a signal and does not wait.
func (p *Process) Signal(signal syscall.Signal) {
	if cmd, _ := p.current(); cmd != nil {
		_ = cmd.Process.Signal(signal) // fails only if it has already exited
	}
}

// Stop sends a signal and waits for the process to end, killing it after a minute.
func (p *Process) Stop(signal syscall.Signal) { p.StopWithin(signal, time.Minute) }

// StopWithin sends a signal and waits for the process to end, killing it once the grace period is over.
func (p *Process) StopWithin(signal syscall.Signal, grace time.Duration) {
	cmd, exited := p.current()
	if cmd == nil {
		return
	}
	p.Signal(signal)
	select {
	case <-exited:
	case <-time.After(grace):
		p.Signal(syscall.SIGKILL)
		<-exited
	}
}

// Log returns the last lines of the process's output.
func (p *Process) Log(lines int) string {
	text, err := os.ReadFile(p.logFile)
	if err != nil {
		return err.Error()
	}
	all := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}

// await waits until ready succeeds, and gives up at once if the process has exited.
func (p *Process) await(ctx context.Context, ready func() error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err := Await(ctx, 4*time.Minute, func() error {
		if !p.running() {
			cancel()
			return errors.New("it exited")
		}
		return ready()
	})
	if err != nil {
		return fmt.Errorf("%s did not come up: %w\n%s", p.name, err, p.Log(40))
	}
	return nil
}

func (p *Process) awaitURL(ctx context.Context, url string) error {
	return p.await(ctx, func() error {
		_, err := Call(ctx, http.MethodGet, url, "")
		return err
	})
}

// Await calls check until it succeeds. At the deadline it returns check's last error.
func Await(ctx context.Context, limit time.Duration, check func() error) error {
	deadline := time.After(limit)
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w (%w)", err, ctx.Err())
		case <-deadline:
			return fmt.Errorf("after %s: %w", limit, err)
		case <-time.After(500 * time.Millisecond):
		}
	}
}

var httpClient = &http.Client{Timeout: time.Minute}

// Call makes one HTTP request and returns the body. Any status but 2xx is an error.
func Call(ctx context.Context, method, url, body string, headers ...string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	for i := 0; i+1 < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := httpClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s: %s: %s", method, url, resp.Status, reply)
	}
	return reply, err
}

const loopback = "127.0.0.1"

// ports hands out ports below the range that the kernel gives to outgoing connections,
// which could otherwise take one before its process binds it, or during a restart.
var ports = struct {
	sync.Mutex
	next int
}{next: 20000 + os.Getpid()%40*250}

func freePort() int {
	ports.Lock()
	defer ports.Unlock()
	for ; ports.next < 32768; ports.next++ {
		if listener, err := net.Listen("tcp", address(ports.next)); err == nil {
			_ = listener.Close()
			ports.next++
			return ports.next - 1
		}
	}
	panic("no free port on " + loopback)
}

func address(port int) string {
	return net.JoinHostPort(loopback, strconv.Itoa(port))
}
