//go:build e2e

package e2e

import (
	"bytes"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
)

// jmxConditions are rules on the servers' own gauges, with no `for`. The delay has the threshold of a proved freeze.
var jmxConditions = map[string]func(value float64) bool{
	"pinot_server_partition_consuming": func(value float64) bool { return value == 0 },
	"pinot_server_ingestion_delay_ms":  func(value float64) bool { return value > 40_000 },
}

// jmxRules knows the tables for which one of those held at the last scrape.
type jmxRules struct {
	mu     sync.Mutex
	firing map[string]bool
}

func (j *jmxRules) fireFor(table string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.firing[table]
}

// watchJMX scrapes the servers' agents as often as the shipped Prometheus would.
func watchJMX(b *testing.B) *jmxRules {
	j := &jmxRules{}
	var scraping sync.WaitGroup
	b.Cleanup(scraping.Wait)
	scraping.Go(func() {
		seen := map[string]bool{}
		for sleep.For(b.Context(), 15*time.Second) {
			firing := map[string]bool{}
			for _, server := range cluster.Servers {
				if err := scrapeJMX(b, server, seen, firing); err != nil && b.Context().Err() == nil {
					b.Error(err)
				}
			}
			j.mu.Lock()
			j.firing = firing
			j.mu.Unlock()
		}
		if len(seen) < len(jmxConditions) {
			b.Errorf("the agents gave only %v", seen)
		}
	})
	return j
}

func scrapeJMX(b *testing.B, server *stack.Server, seen, firing map[string]bool) error {
	text, err := stack.Call(b.Context(), http.MethodGet, server.JMXURL, "")
	if err != nil {
		return err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	for name, holds := range jmxConditions {
		for _, metric := range families[name].GetMetric() {
			seen[name] = true
			for _, label := range metric.GetLabel() {
				if label.GetName() == "table" && holds(metric.GetGauge().GetValue()) {
					firing[label.GetValue()] = true
				}
			}
		}
	}
	return err
}
