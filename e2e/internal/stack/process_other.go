//go:build !linux

package stack

import "syscall"

// With no parent-death signal here, children stay in our process group so that Ctrl-C reaches them.
func childAttributes() *syscall.SysProcAttr {
	return nil
}
