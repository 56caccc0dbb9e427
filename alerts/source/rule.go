package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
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

// An entry is a rule of the source. It has one of an expr, a table_expr and a latch.
type entry struct {
	Record, Alert, Expr, For, Severity string
	TableExpr                          string `yaml:"table_expr"`
	Latch                              *struct{ Starts, Lasts string }
	KeepFiringFor                      string `yaml:"keep_firing_for"`
	Labels                             map[string]string
	// EachThreshold repeats a recording rule for each of a set of thresholds, whose name is then its label and ${.threshold}.
	EachThreshold string `yaml:"each_threshold"`
	// Annotations are all other keys.
	Annotations map[string]string `yaml:",inline"`
}

// annotations are those that an entry may have. People see a new one only if alerts/slack.tmpl shows it.
var annotations = []string{
	"summary", "description", "check", "cause", "exception", "log", "tables", "partitions", "servers",
	"threshold", "broker_rows", "remediation", "ignored_overrides", "evaluated", "examples", "curable",
}

var thresholdSets = map[string][]threshold.Threshold{"of_tables": threshold.OfTables, "of_fleet": threshold.OfFleet}

func readRules(source fs.FS, file string, p parts) ([]rule, error) {
	var entries []entry
	if err := decode(source, file, &entries); err != nil {
		return nil, err
	}
	var rules []rule
	for _, e := range entries {
		made, err := e.rules(p)
		if err != nil {
			return nil, fmt.Errorf("%s%s: %w", e.Alert, e.Record, err)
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
	for key := range e.Annotations {
		if !slices.Contains(annotations, key) {
			return rule{}, fmt.Errorf("%s is neither a key of an entry nor one of the annotations in rule.go", key)
		}
	}
	r = rule{Record: e.Record, Alert: e.Alert, For: e.For, KeepFiringFor: e.KeepFiringFor, Labels: e.Labels, Annotations: e.Annotations}
	if r.Expr, err = e.expr(p, named); err != nil || r.Alert == "" {
		return r, err
	}
	if e.Severity == "" || r.Annotations["summary"] == "" || r.Annotations["description"] == "" {
		return rule{}, errors.New("an alert needs a severity, a summary and a description")
	}
	r.Labels = map[string]string{"severity": e.Severity}
	for name, text := range e.Labels {
		if r.Labels[name], err = p.expand(text, nil); err != nil {
			return rule{}, err
		}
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
	if e.Expr != "" {
		forms = append(forms, e.Expr)
	}
	if e.TableExpr != "" {
		forms = append(forms, fmt.Sprintf("${withOwner %q}", e.TableExpr))
	}
	if e.Latch != nil {
		forms = append(forms, fmt.Sprintf("${latch %q %q %q}", e.Record, e.Latch.Starts, e.Latch.Lasts))
	}
	if len(forms) != 1 {
		return "", errors.New("give it one of expr, table_expr and latch")
	}
	return p.expand(forms[0], named)
}
