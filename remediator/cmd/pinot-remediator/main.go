// Command pinot-remediator takes Alertmanager's notifications, repairs stalled Pinot ingestion, and proves that it resumed.
package main

import (
	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/remediator/internal/app"
)

func main() { cli.Main(app.Name, app.Run) }
