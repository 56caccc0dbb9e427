//go:build e2e

package grafana

import (
	"slices"
	"strings"
	"testing"
)

// dash is what a cell shows where there is no value.
const dash = "–"

type screens []screen

func (all screens) screen(t *testing.T, name string) screen {
	t.Helper()
	i := slices.IndexFunc(all, func(s screen) bool { return s.name == name })
	if i < 0 {
		t.Fatalf("the scene has no view %q", name)
	}
	return all[i]
}

func (all screens) panel(t *testing.T, view, title string) panel {
	t.Helper()
	panels := all.screen(t, view).Panels
	i := slices.IndexFunc(panels, func(p panel) bool { return p.Title == title })
	if i < 0 {
		t.Fatalf("%s has no panel %q", view, title)
	}
	return panels[i]
}

// String gives the text, and the colour if that marks a fault.
func (v value) String() string {
	if v.Color == "red" || v.Color == "orange" {
		return v.Text + " (" + v.Color + ")"
	}
	return v.Text
}

// lines returns some columns of a table, as a line for each row, in alphabetical order.
func (p panel) lines(t *testing.T, columns ...string) []string {
	t.Helper()
	var lines []string
	for _, row := range p.Rows {
		var cells []string
		for _, column := range columns {
			i := slices.Index(p.Columns, column)
			if i < 0 {
				t.Fatalf("%s has no column %q, but %q", p.Title, column, p.Columns)
			}
			cells = append(cells, row[i].String())
		}
		lines = append(lines, strings.Join(cells, " | "))
	}
	slices.Sort(lines)
	return lines
}

// current returns the names of the series that reach the right edge of a graph, in alphabetical order.
func (p panel) current() []string {
	var names []string
	for _, s := range p.Series {
		if s.Points[len(s.Points)-1] != nil {
			names = append(names, s.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (p panel) series(t *testing.T, name string) series {
	t.Helper()
	i := slices.IndexFunc(p.Series, func(s series) bool { return s.Name == name })
	if i < 0 {
		t.Fatalf("%s has no series %q; it ends with %q", p.Title, name, p.current())
	}
	return p.Series[i]
}

// last returns a series' value at the right edge of a graph.
func (p panel) last(t *testing.T, name string) value {
	t.Helper()
	points := p.series(t, name).Points
	last := points[len(points)-1]
	if last == nil {
		t.Fatalf("%s: %q ends early", p.Title, name)
	}
	return *last
}

func (s series) values() []value {
	var values []value
	for _, point := range s.Points {
		if point != nil {
			values = append(values, *point)
		}
	}
	return values
}

func wantExactly(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}

func wantAmong(t *testing.T, what string, got []string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !slices.Contains(got, want) {
			t.Errorf("%s: %q is not among %q", what, want, got)
		}
	}
}
