//go:build e2e

package grafana

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/tools"
)

// A view is a dashboard as someone opens it. Times are in seconds.
type view struct {
	name       string
	File       string            `json:"file"`
	Prometheus string            `json:"prometheus"`
	Variables  map[string]string `json:"variables"`
	From       int64             `json:"from"`
	To         int64             `json:"to"`
	Step       int64             `json:"step"`
}

// A screen is what a view shows.
type screen struct {
	view
	Choices     map[string][]string // by variable
	Annotations []string
	Panels      []panel
}

// A panel has rows, stats or series, by its type.
type panel struct {
	Title           string
	UnknownSettings []string
	// Used says of each query, override and sort key whether it had anything to work on.
	Used    map[string]bool
	Columns []string
	Rows    [][]value
	Stats   []value
	Series  []series
}

type series struct {
	Name    string
	OwnAxis bool
	Points  []*value // one for each step, and nil in a gap
}

type value struct {
	Text, Color, Link string
	Number            *float64
	Label             *string // in a column of text, what Prometheus gave
}

func render(t *testing.T, release tools.Grafana, views []view) screens {
	env, err := release.Data(t.Context())
	must(t, err)
	input, err := json.Marshal(views)
	must(t, err)

	var problems bytes.Buffer
	node := exec.CommandContext(t.Context(), "node", filepath.Join("js", "render.js"))
	node.Env = append(os.Environ(), env...)
	node.Stdin = bytes.NewReader(input)
	node.Stderr = &problems
	output, err := node.Output()
	if err != nil {
		t.Fatalf("node: %v\n%s", err, &problems)
	}

	var rendered screens
	must(t, json.Unmarshal(output, &rendered))
	for i := range rendered {
		rendered[i].view = views[i]
	}
	return rendered
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
