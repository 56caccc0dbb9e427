// Command source writes alerts/rules.yml from the YAML files beside it and the table of thresholds. Run it with make generate.
//
// To add an alert, add an entry to the file of its topic. Its texts become annotations, the links are added, and
// parts.yml explains each ${ }:
//
//	# Why the rule is as it is, if that is not plain.
//	- alert: PinotTableIsEmpty
//	  table_expr: max by (${table}) (pinot_table_rows) == 0
//	  for: 15m
//	  severity: warning
//	  summary: "{{ $labels.table }} has no rows"
//	  description: Queries of the table find nothing.
//
// A table_expr gives the alert its table's team and tier. An alert of a cluster or a server has a plain expr.
// Give no alert a "for" between 3 and 10 minutes: Prometheus before 3.16 may resolve such an alert when it restarts.
package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"log"
	"os"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/pinot-guard/pinot-guard/internal/threshold"
)

const header = `# Recording and alerting rules for Pinot Guard. They need Prometheus 2.42 or later, and a scrape interval of 30 s or less.
# Give the exporter's and the remediator's targets the same "cluster" label.
#
# THE THRESHOLDS come first. To change one for all tables, edit its number and keep the quotes. For one table, see overrides.yml.
#
# make generate writes this file from alerts/source/, whose comments explain the rules.
`

// layout gives the files of each group, in order. Within a group, each rule reads what those above it have just recorded.
var layout = []struct {
	group, interval string
	files           []string
}{
	{"pinot-guard-thresholds", "15s", []string{"thresholds.yml"}},
	// Only this group is on the way to a repair, so only it runs often.
	{"pinot-guard-stalls", "2s", []string{"stalls.yml"}},
	{"pinot-guard", "15s", []string{"paging.yml", "ingestion.yml", "staleness.yml", "records.yml", "copies.yml", "pauses.yml", "outages.yml", "guard.yml", "repairs.yml", "findings.yml"}},
	// This group reads days of samples, so it runs seldom.
	{"pinot-guard-objectives", "1m", []string{"objectives.yml"}},
}

type group struct {
	Name, Interval string
	Rules          []rule
}

func main() {
	text, err := generate(os.DirFS("alerts/source"))
	if err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile("alerts/rules.yml", text, 0o644); err != nil {
		log.Fatal(err)
	}
}

func generate(source fs.FS) ([]byte, error) {
	p, err := readParts(source)
	if err != nil {
		return nil, err
	}
	var groups []group
	for _, l := range layout {
		g := group{Name: l.group, Interval: l.interval}
		for _, file := range l.files {
			rules, err := readRules(source, file, p)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
			g.Rules = append(g.Rules, rules...)
		}
		groups = append(groups, g)
	}
	groups[0].Rules = append(defaults(), groups[0].Rules...)
	text := bytes.NewBufferString(header)
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	err = encoder.Encode(struct{ Groups []group }{groups})
	return text.Bytes(), err
}

// defaults are the rules that open the file. Each is only a number, for a user to edit or for the chart to set.
func defaults() []rule {
	var rules []rule
	for _, t := range slices.Concat(threshold.OfTables, threshold.OfFleet) {
		rules = append(rules, rule{
			Comment: t.Meaning,
			Record:  "pinot_guard:default_threshold",
			Labels:  map[string]string{"threshold": t.Name},
			Expr:    strconv.FormatFloat(t.Default, 'f', -1, 64),
		})
	}
	return rules
}

// decode refuses a key that it does not know, since a mistyped one would silently do nothing.
func decode(source fs.FS, file string, into any) error {
	text, err := fs.ReadFile(source, file)
	if err != nil {
		return err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	return decoder.Decode(into)
}
