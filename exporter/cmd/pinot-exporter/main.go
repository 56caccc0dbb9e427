// Command pinot-exporter tells stuck from idle in Apache Pinot's real-time ingestion, for Prometheus or once.
package main

import (
	"os"
	"runtime/debug"

	"github.com/pinot-guard/pinot-guard/exporter/internal/app"
	"github.com/pinot-guard/pinot-guard/internal/cli"
)

func main() {
	// The heap is mostly long-lived history, and memory runs out before CPU does. Go's default of 100 would double it.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	cli.Main(app.Name, app.Run)
}
