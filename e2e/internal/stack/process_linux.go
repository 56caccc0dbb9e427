package stack

import "syscall"

// A child dies with us even if we are killed or a test times out. In a process group
// of its own, it leaves Ctrl-C to us.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
