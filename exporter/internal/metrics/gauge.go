package metrics

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// A gauge is a constant metric that may share its labels with others. Labels would otherwise be most of a scrape's memory.
type gauge struct {
	desc   *prometheus.Desc
	labels []*dto.LabelPair
	value  float64
}

func (g *gauge) Desc() *prometheus.Desc { return g.desc }

func (g *gauge) Write(out *dto.Metric) error {
	out.Label, out.Gauge = g.labels, &dto.Gauge{Value: new(g.value)}
	return nil
}

// A labelSet remembers the labels of the last series, since those of one replica, partition or table come in a row.
type labelSet struct {
	names, values []string
	pairs         []*dto.LabelPair
}

// Label values have been through a JSON decoder, so they are valid UTF-8.
func (l *labelSet) pairsFor(desc *description, values []string) []*dto.LabelPair {
	if !slices.Equal(l.values, values) || !slices.Equal(l.names, desc.labels) {
		l.names, l.values = desc.labels, append(l.values[:0], values...)
		l.pairs = prometheus.MakeLabelPairs(desc.Desc, l.values)
	}
	return l.pairs
}
