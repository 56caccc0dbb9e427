package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/prometheus/procfs"
)

// A Service is a program that serves HTTP by itself, outside any Guard.
type Service struct {
	*Process
	URL string
}

var listening = regexp.MustCompile(`"Listening on" address=(\S+)`)

// StartService runs a command in dir, on a free loopback port. The command must take
// --web.listen-address and log its address, as the two programs do. The caller stops it.
func StartService(ctx context.Context, dir string, command ...string) (Service, error) {
	g, name := group{dir: dir}, filepath.Base(command[0])
	if _, err := g.write(name+".log", ""); err != nil { // an earlier run's address is of no use
		return Service{}, err
	}
	p, err := g.start(name, environment(""), append(command, "--web.listen-address="+address(0))...)
	if err != nil {
		return Service{}, err
	}
	s := Service{Process: p}
	if err = p.await(ctx, func() error {
		log, err := os.ReadFile(p.logFile)
		found := listening.FindSubmatch(log)
		if found == nil {
			return errors.Join(err, errors.New("it has logged no address"))
		}
		s.URL = "http://" + string(found[1])
		return nil
	}); err != nil {
		g.kill()
	}
	return s, err
}

// Usage is what a process has used since it started. Memory is resident, in bytes.
type Usage struct {
	CPU                time.Duration // user and system, in steps of 10 ms
	Memory, PeakMemory uint64
}

// Usage asks the kernel, and so costs the process nothing. It needs Linux.
func (p *Process) Usage() (Usage, error) {
	cmd, _ := p.current()
	proc, err := procfs.NewProc(cmd.Process.Pid)
	if err != nil {
		return Usage{}, fmt.Errorf("the usage of %s needs Linux's /proc, and a running process: %w", p.name, err)
	}
	stat, statErr := proc.Stat()
	status, statusErr := proc.NewStatus()
	return Usage{time.Duration(stat.CPUTime() * float64(time.Second)), status.VmRSS, status.VmHWM}, errors.Join(statErr, statusErr)
}
