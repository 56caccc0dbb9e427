//go:build e2e

package kafkalogin

import "syscall"

// The broker dies with us, even if the test times out.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
