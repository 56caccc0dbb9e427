package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/pinot-guard/pinot-guard/internal/threshold"
)

func TestShippedRulesAreUpToDate(t *testing.T) {
	want, err := generate(os.DirFS("."))
	must(t, err)
	if shipped(t) != string(want) {
		t.Error("alerts/rules.yml is out of date: edit alerts/source, and run make generate")
	}
}

func TestEveryFileIsInTheLayout(t *testing.T) {
	used := []string{"parts.yml"}
	for _, l := range layout {
		used = append(used, l.files...)
	}
	files, err := filepath.Glob("*.yml")
	must(t, err)
	for _, file := range files {
		if !slices.Contains(used, file) {
			t.Errorf("%s is in no group: add it to the layout in main.go", file)
		}
	}
}

func TestShippedRulesOpenWithEachThresholdAsANumber(t *testing.T) {
	const entry = `^ +# %s\n +- record: pinot_guard:default_threshold\n +labels: \{threshold: %s\}\n +expr: "[\d.]+"\n`
	_, rest, _ := strings.Cut(shipped(t), "rules:\n")
	for _, th := range slices.Concat(threshold.OfTables, threshold.OfFleet) {
		found := regexp.MustCompile(fmt.Sprintf(entry, regexp.QuoteMeta(th.Meaning), th.Name)).FindString(rest)
		if found == "" {
			t.Fatalf("%s should come next, but this does:\n%.200s", th.Name, rest)
		}
		rest = strings.TrimPrefix(rest, found)
	}
}

// Prometheus takes a name that nothing records for a series that is absent, so the rule would silently never fire.
func TestEveryRecordedNameThatIsReadIsRecorded(t *testing.T) {
	rules := shipped(t)
	ofUsers := []string{"pinot_guard:override", "pinot_guard:address"}
	for _, name := range regexp.MustCompile(`pinot_guard:\w+`).FindAllString(rules, -1) {
		if !slices.Contains(ofUsers, name) && !strings.Contains(rules, "record: "+name+"\n") {
			t.Errorf("no rule records %s", name)
		}
	}
}

func TestAMistakeInAnEntryIsNamed(t *testing.T) {
	p, err := readParts(os.DirFS("."))
	must(t, err)
	for text, want := range map[string]string{
		`{record: r, expr: up, four: 2m}`:            "r: four is neither a key",
		`{record: r, latch: {starts: up, last: up}}`: "field last not found",
		`{record: r}`:                                          "r: give it one of expr, table_expr and latch",
		`{alert: A, expr: up, table_expr: up}`:                 "A: give it one of expr, table_expr and latch",
		`{alert: A, expr: up, severity: info}`:                 "A: an alert needs a severity, a summary and a description",
		`{record: r, expr: '${tabel}'}`:                        `"tabel" not defined`,
		`{record: r, expr: '${threshold}'}`:                    `its arguments are ["name"]`,
		`{alert: A, table_expr: '${threshold "lag"}'}`:         `no threshold "lag"`,
		`{record: r, expr: '${threshold "storm_tables"}'}`:     `no threshold "storm_tables" for tables`,
		`{record: r, expr: '${.threshold}'}`:                   `no entry for key "threshold"`,
		`{record: r, expr: up, each_threshold: of_everything}`: "must be of_tables or of_fleet",
	} {
		_, err := readRules(fstest.MapFS{"new.yml": {Data: []byte("- " + text)}}, "new.yml", p)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func shipped(t *testing.T) string {
	text, err := os.ReadFile("../rules.yml")
	must(t, err)
	return string(text)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
