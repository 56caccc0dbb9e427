// Command fetch fills the cache with what make test needs, so that the downloads can run beside the compiler.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/pinot-guard/pinot-guard/e2e/internal/tools"
)

func main() {
	ctx := context.Background()
	_, pinotErr := tools.Pinot(ctx)
	_, kafkaErr := tools.Kafka(ctx)
	_, prometheusErr := tools.Program(ctx, "prometheus")
	_, alertmanagerErr := tools.Program(ctx, "alertmanager")
	if err := errors.Join(pinotErr, kafkaErr, prometheusErr, alertmanagerErr); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
