//go:build !linux

package cli

import "syscall"

const platformAbortSignal = syscall.SIGEMT
