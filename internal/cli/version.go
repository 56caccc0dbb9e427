package cli

import "github.com/prometheus/common/version"

// Version is the release's. The Makefile reads it here, and make generate writes it into the Dockerfile and the chart.
const Version = "1.0.0"

func init() { version.Version = Version }
