//go:build e2e

// Command probe lets the tests in e2e/eviction, which may not import package restart, call it:
//
//	probe KUBECONFIG NAMESPACE SELECTOR locate SERVER
//	probe KUBECONFIG NAMESPACE SELECTOR restart TARGET
//
// locate prints the target as JSON, which restart takes. A refusal is printed as "KIND: TEXT", with exit code 1.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/pinot-guard/pinot-guard/remediator/internal/restart"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

func main() {
	err := run(context.Background(), os.Args[1:])
	if refusal, ok := errors.AsType[*restart.Refusal](err); ok {
		fmt.Printf("%s: %s\n", refusal.Kind, refusal.Text)
		os.Exit(1)
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(2)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) != 5 {
		return errors.New("usage: probe KUBECONFIG NAMESPACE SELECTOR (locate SERVER | restart TARGET)")
	}
	way, err := restart.New(config.RestartSettings{Kubernetes: &config.RestartKubernetes{KubeconfigFile: args[0], Namespace: args[1], Selector: args[2]}})
	if err != nil {
		return err
	}
	verb, subject := args[3], args[4]
	switch verb {
	case "locate":
		target, err := way.Locate(ctx, subject)
		if err != nil {
			return err
		}
		return json.NewEncoder(os.Stdout).Encode(target)
	case "restart":
		var target restart.Target
		if err := json.Unmarshal([]byte(subject), &target); err != nil {
			return err
		}
		return way.Restart(ctx, target, restart.Cause{})
	}
	return fmt.Errorf("%q is not locate or restart", verb)
}
