package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pinot-guard/pinot-guard/internal/threshold"
)

// A rule is in Prometheus's own format.
type rule struct {
	Comment       string            `yaml:"-"`
	Record        string            `yaml:"record,omitempty"`
	Alert         string            `yaml:"alert,omitempty"`
	Labels        map[string]string `yaml:"labels,omitempty,flow"`
	Expr          string            `yaml:"expr"`
	For           string            `yaml:"for,omitempty"`
	KeepFiringFor string            `yaml:"keep_firing_for,omitempty"`
	Annotations   map[string]string `yaml:"annotations,omitempty"`
}

// MarshalYAML puts the comment above the rule.
func (r rule) MarshalYAML() (any, error) {
	type plain rule
	var node yaml.Node
	err := node.Encode(plain(r))
	node.HeadComment = r.Comment
	return &node, err
}

// An entry is a rule of the source. It has no links, and it may have a table_expr or a latch in place of its expr.
type entry struct {
	Rule      rule   `yaml:",inline"`
	TableExpr string `yaml:"table_expr"`
	Latch     *latch `yaml:"latch"`
	// EachThreshold repeats a recording rule for each of a set of thresholds, whose name is then its label and ${.threshold}.
	EachThreshold string `yaml:"each_threshold"`
}

var thresholdSets = map[string][]threshold.Threshold{"of_tables": threshold.OfTables, "of_fleet": threshold.OfFleet}

type latch struct{ Starts, Lasts string }

func readRules(source fs.FS, file string, p parts) ([]rule, error) {
	var entries []entry
	if err := decode(source, file, &entries); err != nil {
		return nil, err
	}
	var rules []rule
	for _, e := range entries {
		made, err := e.rules(p)
		if err != nil {
			return nil, fmt.Errorf("%s%s: %w", e.Rule.Alert, e.Rule.Record, err)
		}
		rules = append(rules, made...)
	}
	return rules, nil
}

func (e entry) rules(p parts) ([]rule, error) {
	if e.EachThreshold == "" {
		r, err := e.rule(p, nil)
		return []rule{r}, err
	}
	set, ok := thresholdSets[e.EachThreshold]
	if !ok {
		return nil, errors.New("each_threshold must be of_tables or of_fleet")
	}
	var rules []rule
	for _, t := range set {
		r, err := e.rule(p, arguments{"threshold": t.Name})
		if err != nil {
			return nil, err
		}
		r.Labels = map[string]string{"threshold": t.Name}
		rules = append(rules, r)
	}
	return rules, nil
}

func (e entry) rule(p parts, named arguments) (r rule, err error) {
	r = e.Rule
	if r.Expr, err = e.expr(p, named); err != nil {
		return rule{}, err
	}
	if r.Alert == "" {
		return r, nil
	}
	if r.Labels["severity"] == "" || r.Annotations["summary"] == "" || r.Annotations["description"] == "" {
		return rule{}, errors.New("an alert needs a severity, a summary and a description")
	}
	maps.Copy(r.Annotations, links)
	for name, text := range r.Annotations {
		if r.Annotations[name], err = p.expand(text, arguments{"anchor": strings.ToLower(r.Alert)}); err != nil {
			return rule{}, err
		}
	}
	return r, nil
}

// links are the annotations that every alert gets.
var links = map[string]string{
	"runbook":       "docs/runbooks.md#${.anchor}",
	"runbook_url":   "${docsURL}/runbooks.md#${.anchor}",
	"incident_url":  "${incidentURL}",
	"dashboard_url": "${dashboardURL}",
}

func (e entry) expr(p parts, named arguments) (string, error) {
	var forms []string
	if e.Rule.Expr != "" {
		forms = append(forms, e.Rule.Expr)
	}
	if e.TableExpr != "" {
		forms = append(forms, fmt.Sprintf("${withOwner %q}", e.TableExpr))
	}
	if e.Latch != nil {
		forms = append(forms, fmt.Sprintf("${latch %q %q %q}", e.Rule.Record, e.Latch.Starts, e.Latch.Lasts))
	}
	if len(forms) != 1 {
		return "", errors.New("give it one of expr, table_expr and latch")
	}
	return p.expand(forms[0], named)
}
