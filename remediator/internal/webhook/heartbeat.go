package webhook

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
)

const (
	mostFindings = 50
	mostExamples = 10
	mostClusters = 10
)

// A beat is the heartbeat of one message.
type beat struct {
	clusters []string
	// evaluated is a time by Prometheus's clock, so it is only compared with itself.
	evaluated string
	findings  []status.Finding
	// ignoredOverrides comes with the heartbeat, as only Prometheus knows the overrides.
	ignoredOverrides []string
}

func beatOf(alert sentAlert) beat {
	cluster := clipped(alert.Labels["cluster"])
	if namespace := alert.Labels["namespace"]; namespace != "" {
		cluster += " in " + clipped(namespace)
	}
	return beat{
		clusters:         []string{cluster},
		evaluated:        clipped(alert.Annotations["evaluated"]),
		findings:         findingsOf(alert.Labels["found"], linesOf(alert.Annotations["examples"])),
		ignoredOverrides: linesOf(alert.Annotations["ignored_overrides"]),
	}
}

var findingPattern = regexp.MustCompile(`^(fault|doubt|note)/(\w{1,50})=(\d{1,9})$`)

// findingsOf reads a label such as "doubt/table_unknown=2 note/watched=200". Where a template fails, Prometheus puts its error
// in the label. Such a label gives no finding, and so lacks the one that an all-clear needs.
func findingsOf(label string, examples []string) []status.Finding {
	var findings []status.Finding
	for word := range strings.FieldsSeq(label) {
		parts := findingPattern.FindStringSubmatch(word)
		if parts == nil || len(findings) == mostFindings {
			return nil
		}
		f := status.Finding{Kind: status.FindingKind(parts[1]), Name: strings.Clone(parts[2])}
		f.Count, _ = strconv.Atoi(parts[3]) // the pattern has checked it
		for _, line := range examples {
			if example, isOwn := strings.CutPrefix(line, f.Name+" "); isOwn && len(f.Examples) < mostExamples {
				f.Examples = append(f.Examples, clipped(example))
			}
		}
		findings = append(findings, f)
	}
	return findings
}

// with joins a beat to an earlier one of the same message, if there is one. A pair of Prometheus servers sends two while they differ,
// and what either has found counts.
func (b beat) with(other *beat) *beat {
	if other == nil {
		return &b
	}
	b.clusters = withClusters(other.clusters, b.clusters)
	b.evaluated = max(b.evaluated, other.evaluated)
	for _, f := range other.findings {
		isKnown := slices.ContainsFunc(b.findings, func(own status.Finding) bool { return own.Name == f.Name })
		if !isKnown && len(b.findings) < mostFindings {
			b.findings = append(b.findings, f)
		}
	}
	return &b
}

func withClusters(known, heard []string) []string {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(known, heard))))
	return all[:min(len(all), mostClusters)]
}

// A pulse is what the heartbeats have brought so far.
type pulse struct {
	mu        sync.Mutex
	state     status.Heartbeat
	evaluated string
}

func (p *pulse) note(b beat, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state.Previous = p.state.Last
	p.state.Last = now
	p.state.Clusters = withClusters(p.state.Clusters, b.clusters)
	p.state.Findings = b.findings
	switch {
	case b.evaluated == "":
		p.state.Renewed = time.Time{}
	case b.evaluated != p.evaluated:
		p.state.Renewed = now
	}
	p.evaluated = b.evaluated
}

func (p *pulse) latest() status.Heartbeat {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state
}
