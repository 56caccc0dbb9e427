package metrics

import (
	"cmp"
	"maps"
	"slices"

	dto "github.com/prometheus/client_model/go"
)

// A description is that of a gauge.
type description struct {
	name, help string
	labels     []string
}

// families builds one scrape. It stands in for a prometheus.Registry, which copies the labels of each series and then
// sorts them all: on a large fleet, that doubles a scrape's memory and CPU time. The tests make the registry's checks.
type families struct {
	byDescription map[*description]*dto.MetricFamily
	pairs         map[label]*dto.LabelPair
	// The series of one replica, partition or table come in a row, and share their labels.
	lastNames, lastValues []string
	lastPairs             []*dto.LabelPair
}

type label struct{ name, value string }

func newFamilies() *families {
	return &families{byDescription: map[*description]*dto.MetricFamily{}, pairs: map[label]*dto.LabelPair{}}
}

func (f *families) add(desc *description, value float64, labels []string) {
	family := f.byDescription[desc]
	if family == nil {
		family = &dto.MetricFamily{Name: &desc.name, Help: &desc.help, Type: dto.MetricType_GAUGE.Enum()}
		f.byDescription[desc] = family
	}
	family.Metric = append(family.Metric, &dto.Metric{Label: f.labelPairs(desc.labels, labels), Gauge: &dto.Gauge{Value: &value}})
}

// Label values have been through a JSON decoder, so they are valid UTF-8.
func (f *families) labelPairs(names, values []string) []*dto.LabelPair {
	if slices.Equal(f.lastValues, values) && slices.Equal(f.lastNames, names) {
		return f.lastPairs
	}
	f.lastNames, f.lastValues, f.lastPairs = names, append(f.lastValues[:0], values...), make([]*dto.LabelPair, len(names))
	for i, name := range names {
		key := label{name, values[i]}
		pair := f.pairs[key]
		if pair == nil {
			pair = &dto.LabelPair{Name: &names[i], Value: new(values[i])}
			f.pairs[key] = pair
		}
		f.lastPairs[i] = pair
	}
	slices.SortFunc(f.lastPairs, func(a, b *dto.LabelPair) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return f.lastPairs
}

func (f *families) list() []*dto.MetricFamily {
	return slices.SortedFunc(maps.Values(f.byDescription), func(a, b *dto.MetricFamily) int { return cmp.Compare(a.GetName(), b.GetName()) })
}
