package main

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"text/template"

	"github.com/pinot-guard/pinot-guard/internal/threshold"
)

// parts are the functions that the source may call: those of parts.yml, and a few of Go's.
type parts template.FuncMap

// arguments are what a text reads as ${.name}.
type arguments map[string]string

func readParts(source fs.FS) (parts, error) {
	var texts map[string]string
	if err := decode(source, "parts.yml", &texts); err != nil {
		return nil, fmt.Errorf("parts.yml: %w", err)
	}
	p := parts{"indent": indent, "known": known}
	for key, text := range texts {
		name, parameters, _ := strings.Cut(key, " ")
		p[name] = p.function(strings.Fields(parameters), text)
	}
	return p, nil
}

// function makes a part callable. Its arguments may use parts too.
func (p parts) function(parameters []string, text string) func(...string) (string, error) {
	return func(values ...string) (string, error) {
		if len(values) != len(parameters) {
			return "", fmt.Errorf("its arguments are %q, and it got %q", parameters, values)
		}
		named := arguments{}
		for i, name := range parameters {
			value, err := p.expand(values[i], nil)
			if err != nil {
				return "", err
			}
			named[name] = value
		}
		return p.expand(text, named)
	}
}

// expand replaces each ${ } of a text. The usual delimiters are taken by Prometheus's own templates.
func (p parts) expand(text string, named arguments) (string, error) {
	parsed, err := template.New("").Delims("${", "}").Option("missingkey=error").Funcs(template.FuncMap(p)).Parse(text)
	if err != nil {
		return "", err
	}
	var expanded strings.Builder
	err = parsed.Execute(&expanded, named)
	return strings.TrimSpace(expanded.String()), err
}

func indent(text string) string {
	return strings.ReplaceAll(text, "\n", "\n  ")
}

// known passes on the name of a table's threshold. With any other name, a rule would never fire.
func known(name string) (string, error) {
	if !slices.Contains(threshold.Names(threshold.OfTables), name) {
		return "", fmt.Errorf("internal/threshold has no threshold %q for tables", name)
	}
	return name, nil
}
