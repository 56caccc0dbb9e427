package cli

import "syscall"

const platformAbortSignal = syscall.SIGSTKFLT
