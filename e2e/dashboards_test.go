//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/internal/dashboard"
)

func sectionOf(title string) string {
	for _, section := range []string{"Backfill", "Records", "Copies", "Holds"} {
		if strings.HasPrefix(title, section) {
			return section
		}
	}
	return ""
}

// testDashboards wants each query to have given data, for some table, at some time since the guard started.
// The names Backfill, Records and Copies stand for those panels of the table's dashboard, which only a run with such faults can fill.
// No run here has a hold, so that panel is left to e2e/grafana.
func testDashboards(t *testing.T, g *stack.Guard, names ...string) {
	tables := got(g.Series(t.Context(), `max by (table) (max_over_time(pinot_table_status[1h]))`))(t)
	for _, name := range names {
		file, section := name, sectionOf(name)
		if section != "" {
			file = "table"
		}
		d, _, err := dashboard.Read(filepath.Join(stack.Root(), "dashboards", file+".json"))
		must(t, err)
		var queries []dashboard.Query
		for _, panel := range d.Panels {
			if sectionOf(panel.Title) == section {
				queries = append(queries, panel.Targets...)
			}
		}
		if len(queries) == 0 {
			t.Errorf("%s has no queries", name)
		}
		if name == "guard" { // the run that has repairs to show
			table, _, err := dashboard.Read(filepath.Join(stack.Root(), "dashboards", "table.json"))
			must(t, err)
			queries = slices.Concat(queries, d.Annotations.List, table.Annotations.List)
		}
		for _, query := range queries {
			if !slices.ContainsFunc(tables, func(labels map[string]string) bool {
				expr := strings.NewReplacer("$cluster", "pinot", "$table", labels["table"], "$server", ".+",
					"$__interval", "10s", "$__rate_interval", "20s", "$__range", "1h").Replace(query.Expr)
				return len(got(g.Series(t.Context(), fmt.Sprintf("last_over_time((%s)[1h:10s])", expr)))(t)) > 0
			}) {
				t.Errorf("%s: no data from %s", name, query.Expr)
			}
		}
	}
}
