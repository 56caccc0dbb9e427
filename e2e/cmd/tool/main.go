// Command tool runs a program that package tools knows, from PATH or else from the cache:
//
//	go run ./e2e/cmd/tool promtool check rules alerts/rules.yml
//
// With PINOT_GUARD_MONITORING=newest, promtool and amtool are the newest releases.
package main

import (
	"context"
	"fmt"
	"os"
	"syscall"

	"github.com/pinot-guard/pinot-guard/e2e/internal/tools"
)

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: tool PROGRAM [ARGUMENT...]")
		os.Exit(2)
	}
	path, err := tools.Program(context.Background(), os.Args[1])
	if err == nil {
		err = syscall.Exec(path, os.Args[1:], os.Environ())
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}
