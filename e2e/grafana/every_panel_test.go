//go:build e2e

package grafana

import (
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

// A label is text. No unit, mapping or text for an empty panel may change it.
func labelsStayText(t *testing.T, all screens) {
	eachCell(all, func(where, _ string, cell value) {
		if cell.Label == nil {
			return
		}
		want := *cell.Label
		if want == "" {
			want = dash
		}
		if cell.Text != want {
			t.Errorf("%s: the label %q shows as %q", where, *cell.Label, cell.Text)
		}
	})
}

var unfinished = regexp.MustCompile(`NaN|Infinity|undefined|null|\{\{|^Value|^Time$|^$`)

func nothingIsUnfinished(t *testing.T, all screens) {
	for _, s := range all {
		for _, p := range s.Panels {
			texts := slices.Clone(p.Columns)
			for _, cell := range slices.Concat(slices.Concat(p.Rows...), p.Stats) {
				texts = append(texts, cell.Text)
			}
			for i, line := range p.Series {
				if slices.ContainsFunc(p.Series[:i], func(earlier series) bool { return earlier.Name == line.Name }) {
					t.Errorf("%s, %s: two series are named %q", s.name, p.Title, line.Name)
				}
				texts = append(texts, line.Name)
				for _, point := range line.values() {
					texts = append(texts, point.Text)
				}
			}
			if i := slices.IndexFunc(texts, unfinished.MatchString); i >= 0 {
				t.Errorf("%s, %s shows %q", s.name, p.Title, texts[i])
			}
		}
	}
}

func everySettingTakesEffect(t *testing.T, all screens) {
	used := map[string]bool{}
	for _, s := range all {
		for _, p := range s.Panels {
			where := filepath.Base(s.File) + ", " + p.Title + ": "
			for _, setting := range p.UnknownSettings {
				used[where+"the unknown setting "+setting] = false
			}
			for part, isUsed := range p.Used {
				used[where+part] = used[where+part] || isUsed
			}
		}
	}
	for _, part := range slices.Sorted(maps.Keys(used)) {
		if !used[part] {
			t.Errorf("%s did nothing in any view", part)
		}
	}
}

func namesLinkToTheirDashboards(t *testing.T, all screens) {
	dashboards := map[string]string{"table": "/d/pinot-guard-table", "server": "/d/pinot-guard-servers"}
	eachCell(all, func(where, column string, cell value) {
		if dashboards[column] == "" || cell.Text == dash {
			return
		}
		link, err := url.Parse(cell.Link)
		must(t, err)
		query := link.Query()
		opensIt := link.Path == dashboards[column] && query.Get("var-"+column) == *cell.Label
		keepsTheView := query.Get("var-cluster") == "pinot" && query.Get("var-datasource") == "prometheus" && query.Has("from")
		if !opensIt || !keepsTheView {
			t.Errorf("%s: %s links to %q", where, *cell.Label, cell.Link)
		}
	})
}

func eachCell(all screens, do func(where, column string, cell value)) {
	for _, s := range all {
		for _, p := range s.Panels {
			for _, row := range p.Rows {
				for i, cell := range row {
					do(s.name+", "+p.Title+", "+p.Columns[i], p.Columns[i], cell)
				}
			}
		}
	}
}
