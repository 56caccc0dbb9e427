// Package dashboard reads the Grafana dashboards, for the tests that check them.
package dashboard

import (
	"encoding/json"
	"os"
)

// A Dashboard is the part of Grafana's JSON that the tests look at.
type Dashboard struct {
	UID         string
	Panels      []Panel
	Templating  struct{ List []struct{ Name string } }
	Annotations struct{ List []Query }
}

// A Panel is one panel.
type Panel struct {
	ID                 int
	Type               string
	Title, Description string
	GridPos            struct{ X, Y, W, H int }
	Datasource         struct{ UID string }
	Targets            []Query
	FieldConfig        struct{ Defaults FieldDefaults }
}

// FieldDefaults are the settings of all of a panel's fields.
type FieldDefaults struct {
	Unit     string
	Mappings []struct{ Type string }
}

// A Query is a panel's or an annotation's PromQL.
type Query struct{ Expr string }

// Read reads a dashboard, and also returns its text.
func Read(path string) (d Dashboard, text string, err error) {
	raw, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(raw, &d)
	}
	return d, string(raw), err
}
