//go:build e2e && !linux

package chart

import (
	"syscall"
	"testing"
)

func confine(t *testing.T, _ string, _ int) *syscall.SysProcAttr {
	t.Skip("running a pod's programs needs Linux")
	return nil
}
