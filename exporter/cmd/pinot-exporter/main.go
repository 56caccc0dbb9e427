// Command pinot-exporter tells stuck from idle in Apache Pinot's real-time ingestion, for Prometheus or once.
package main

import (
	"github.com/pinot-guard/pinot-guard/exporter/internal/app"
	"github.com/pinot-guard/pinot-guard/internal/cli"
)

func main() { cli.Main(app.Name, app.Run) }
