//go:build e2e && !linux

package kafkalogin

import "syscall"

func childAttributes() *syscall.SysProcAttr { return nil }
