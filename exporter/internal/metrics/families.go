package metrics

import (
	"cmp"
	"maps"
	"slices"

	dto "github.com/prometheus/client_model/go"

	"github.com/pinot-guard/pinot-guard/internal/untrusted"
)

// A description is that of a gauge.
type description struct {
	name, help string
	labels     []string
}

// families holds one scrape. It stands in for a prometheus.Registry, which copies the labels of each series and then
// sorts them all: on a large fleet, that multiplies a scrape's memory and CPU time. The tests make the registry's checks.
type families struct {
	samples map[*description][]sample
	pairs   map[label]*dto.LabelPair
	// The series of one replica, partition or table come in a row, and share their labels.
	lastNames, lastValues []string
	lastSet               *labelSet
}

// A sample takes a twelfth of the memory of a dto.Metric.
type sample struct {
	labels *labelSet
	value  float64
}

// A labelSet is in order of name.
type labelSet []*dto.LabelPair

type label struct{ name, value string }

func newFamilies() *families {
	return &families{samples: map[*description][]sample{}, pairs: map[label]*dto.LabelPair{}, lastSet: &labelSet{}}
}

func (f *families) add(desc *description, value float64, labels []string) {
	samples := f.samples[desc]
	if len(samples) == cap(samples) { // append's own small steps would leave five times the garbage
		samples = slices.Grow(samples, len(samples))
	}
	f.samples[desc] = append(samples, sample{f.labelSet(desc.labels, labels), value})
}

// Every label passes here. Metrics need no key, so they get no quotation.
func (f *families) labelSet(names, values []string) *labelSet {
	if slices.Equal(f.lastValues, values) && slices.Equal(f.lastNames, names) {
		return f.lastSet
	}
	set := make(labelSet, len(names))
	for i, name := range names {
		key := label{name, values[i]}
		pair := f.pairs[key]
		if pair == nil {
			pair = &dto.LabelPair{Name: &names[i], Value: new(untrusted.PublicLine(values[i]))}
			f.pairs[key] = pair
		}
		set[i] = pair
	}
	slices.SortFunc(set, func(a, b *dto.LabelPair) int { return cmp.Compare(a.GetName(), b.GetName()) })
	f.lastNames = names
	f.lastValues = append(f.lastValues[:0], values...)
	f.lastSet = &set
	return f.lastSet
}

// each yields the families in order of name. They all use the same dto.Metrics in turn.
func (f *families) each(yield func(*dto.MetricFamily) bool) {
	f.pairs = nil // a slow scrape should hold only what it has yet to write
	var metrics []*dto.Metric
	byName := func(a, b *description) int { return cmp.Compare(a.name, b.name) }
	for _, desc := range slices.SortedFunc(maps.Keys(f.samples), byName) {
		samples := f.samples[desc]
		metrics = slices.Grow(metrics, max(0, len(samples)-len(metrics)))
		for len(metrics) < len(samples) {
			metrics = append(metrics, &dto.Metric{Gauge: &dto.Gauge{}})
		}
		for i := range samples {
			metrics[i].Label = *samples[i].labels
			metrics[i].Gauge.Value = &samples[i].value
		}
		family := &dto.MetricFamily{Name: &desc.name, Help: &desc.help, Type: dto.MetricType_GAUGE.Enum(), Metric: metrics[:len(samples)]}
		if !yield(family) {
			return
		}
		delete(f.samples, desc)
	}
}
