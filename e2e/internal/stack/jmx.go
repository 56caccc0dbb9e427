package stack

import (
	"context"
	"fmt"

	"github.com/pinot-guard/pinot-guard/e2e/internal/tools"
)

// jmxMappings turn two gauges of a server into metrics.
const jmxMappings = `
whitelistObjectNames: ['"org.apache.pinot.common.metrics":*']
rules:
  - pattern: 'name="?pinot\.server\.llcPartitionConsuming\.(\w+)_REALTIME-\w+-(\d+)"?><>Value'
    name: pinot_server_partition_consuming
    type: GAUGE
    cache: true
    labels: {table: $1, partition: $2}
  - pattern: 'name="?pinot\.server\.realtimeIngestionDelayMs\.(\w+)_REALTIME\D+(\d+)"?><>Value'
    name: pinot_server_ingestion_delay_ms
    type: GAUGE
    cache: true
    labels: {table: $1, partition: $2}
`

// jmxAgent returns the JVM's option that serves a server's gauges, and notes where.
func (c *Cluster) jmxAgent(ctx context.Context, s *Server) (string, error) {
	jar, err := tools.JMXAgent(ctx)
	if err != nil {
		return "", err
	}
	mappings, err := c.write("jmx.yml", jmxMappings)
	listen := address(freePort())
	s.JMXURL = "http://" + listen + "/metrics"
	return fmt.Sprintf("-javaagent:%s=%s:%s", jar, listen, mappings), err
}
