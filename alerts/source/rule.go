package main

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
)

// A rule is in Prometheus's own format.
type rule struct {
	Record        string            `yaml:"record,omitempty"`
	Alert         string            `yaml:"alert,omitempty"`
	Labels        map[string]string `yaml:"labels,omitempty,flow"`
	Expr          string            `yaml:"expr"`
	For           string            `yaml:"for,omitempty"`
	KeepFiringFor string            `yaml:"keep_firing_for,omitempty"`
	Annotations   map[string]string `yaml:"annotations,omitempty"`
}

// An entry is a rule of the source. It has no links, and it may have a table_expr or a latch in place of its expr.
type entry struct {
	Rule      rule                            `yaml:",inline"`
	TableExpr string                          `yaml:"table_expr"`
	Latch     *struct{ Starts, Lasts string } `yaml:"latch"`
}

func readRules(source fs.FS, file string, p parts) ([]rule, error) {
	var entries []entry
	if err := decode(source, file, &entries); err != nil {
		return nil, err
	}
	var rules []rule
	for _, e := range entries {
		var errs []error
		expand := func(text string, arguments map[string]string) string {
			expanded, err := p.expand(text, arguments)
			errs = append(errs, err)
			return expanded
		}
		r := e.Rule
		r.Expr = expand(r.Expr, nil)
		if e.Latch != nil {
			r.Expr = expand("${latch .record .starts .lasts}", map[string]string{"record": r.Record, "starts": expand(e.Latch.Starts, nil), "lasts": expand(e.Latch.Lasts, nil)})
		}
		if e.TableExpr != "" {
			record := "pinot_guard:when" + strings.ToLower(regexp.MustCompile(`[A-Z]`).ReplaceAllString(strings.TrimPrefix(r.Alert, "Pinot"), "_$0"))
			rules = append(rules, rule{Record: record, Expr: expand(e.TableExpr, nil)})
			r.Expr = expand(`${withOwner "`+record+`"}`, nil)
		}
		if r.Alert != "" {
			anchor := strings.ToLower(r.Alert)
			r.Annotations["runbook"] = `${runbook "` + anchor + `"}`
			r.Annotations["runbook_url"] = `${runbookURL "` + anchor + `"}`
			r.Annotations["incident_url"] = `${incidentURL}`
			r.Annotations["dashboard_url"] = `${dashboardURL}`
		}
		for name, text := range r.Annotations {
			r.Annotations[name] = expand(text, nil)
		}
		if err := errors.Join(errs...); err != nil {
			return nil, fmt.Errorf("%s%s: %w", r.Alert, r.Record, err)
		}
		rules = append(rules, r)
	}
	return rules, nil
}
