//go:build e2e

package chart

import (
	"os"
	"syscall"
	"testing"
)

// confine gives a process another root folder and user id. In a user namespace of its own, that needs no privilege.
func confine(_ *testing.T, root string, user int) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Chroot:      root,
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Getgid(), Size: 1}},
		Pdeathsig:   syscall.SIGKILL,
	}
}
