package dashboards_test

import (
	"bytes"
	"encoding/json"
	"image"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/dashboard"
)

func TestStructure(t *testing.T) {
	files, _ := filepath.Glob("*.json")
	if len(files) != 5 {
		t.Fatalf("dashboards: %q", files)
	}
	for _, file := range files {
		d, text, err := dashboard.Read(file)
		if err != nil || d.UID != "pinot-guard-"+strings.TrimSuffix(file, ".json") {
			t.Fatalf("%s: uid %q, %v", file, d.UID, err)
		}
		checkPanels(t, file, d.Panels)

		for _, use := range regexp.MustCompile(`\$\{?([a-z_]+)`).FindAllStringSubmatch(text+"$datasource $cluster $table", -1) {
			if !hasVariable(d, use[1]) {
				t.Errorf("%s has no variable %s", file, use[1])
			}
		}
		for _, link := range regexp.MustCompile(`"url": "([^?"]*)([^"]*)`).FindAllStringSubmatch(text, -1) {
			checkLink(t, file, link[1], link[2])
		}
	}
}

func hasVariable(d dashboard.Dashboard, name string) bool {
	variables := []string{"__interval", "__rate_interval", "__range", "__value", "__data", "__all", "__url_time_range"} // Grafana's own
	for _, v := range d.Templating.List {
		variables = append(variables, v.Name)
	}
	return slices.Contains(variables, name)
}

func checkLink(t *testing.T, file, path, query string) {
	target, _, err := dashboard.Read(strings.TrimPrefix(path, "/d/pinot-guard-") + ".json")
	if err != nil {
		t.Errorf("%s links to %s, which is none of the dashboards: %v", file, path, err)
		return
	}
	for _, use := range regexp.MustCompile(`var-([a-z_]+)`).FindAllStringSubmatch(query, -1) {
		if !hasVariable(target, use[1]) {
			t.Errorf("%s links to %s, which has no variable %s", file, path, use[1])
		}
	}
}

func TestKustomizationHasEveryDashboard(t *testing.T) {
	kustomization, err := os.ReadFile("kustomization.yaml")
	if err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob("*.json")
	for _, file := range files {
		if !strings.Contains(string(kustomization), "pinot-guard-"+file+"="+file) {
			t.Errorf("kustomization.yaml lacks %s", file)
		}
	}
}

func checkPanels(t *testing.T, file string, panels []dashboard.Panel) {
	area := func(p dashboard.Panel) image.Rectangle {
		return image.Rect(p.GridPos.X, p.GridPos.Y, p.GridPos.X+p.GridPos.W, p.GridPos.Y+p.GridPos.H)
	}
	showsSeveral := file == "fleet.json" || file == "freshness.json"
	ofCluster := `cluster="$cluster"`
	if showsSeveral {
		ofCluster = `cluster=~"$cluster"`
	}
	for i, p := range panels {
		if p.Description == "" || p.FieldConfig.Defaults.Unit == "" || len(p.Targets) == 0 || p.Datasource.UID != "${datasource}" || area(p).Empty() || area(p).Max.X > 24 {
			t.Errorf("%s, %s: it lacks a description, a unit, a query, the data source or a place on the grid", file, p.Title)
		}
		for _, earlier := range panels[:i] {
			if area(p).Overlaps(area(earlier)) || p.ID == earlier.ID {
				t.Errorf("%s: %s overlaps %s, or has its id", file, p.Title, earlier.Title)
			}
		}
		if p.Type == "table" && (p.FieldConfig.Defaults.Unit != "string" || len(p.FieldConfig.Defaults.Mappings) > 0) {
			t.Errorf("%s, %s: a table's defaults reach its text too, so give units and mappings to single columns", file, p.Title)
		}
		for _, query := range p.Targets {
			for _, selector := range regexp.MustCompile(`(?:pinot_[\w:]+|ALERTS)(\{[^}]*\})?`).FindAllStringSubmatch(query.Expr, -1) {
				if !strings.Contains(selector[1], ofCluster) {
					t.Errorf("%s, %s: %s would mix clusters", file, p.Title, selector[0])
				}
			}
			if merging := regexp.MustCompile(`\b(by|on) \(table`).FindString(query.Expr); showsSeveral && merging != "" {
				t.Errorf("%s, %s: %s would mix the tables of several clusters", file, p.Title, merging)
			}
		}
	}
}

// A panel that sees one side of a table would be green beside a fault on another.
func TestOnlyThePanelThatSeesEveryFindingIsEverGreen(t *testing.T) {
	files, _ := filepath.Glob("*.json")
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var d struct{ Panels []json.RawMessage }
		if err := json.Unmarshal(text, &d); err != nil {
			t.Fatal(err)
		}
		for _, panel := range d.Panels {
			isOverall := bytes.Contains(panel, []byte(`"title": "Overall"`))
			if isGreen := bytes.Contains(panel, []byte(`green"`)); isGreen != isOverall {
				t.Errorf("%s: green is %t in %.100s", file, isGreen, panel)
			}
		}
	}
}
