package release

import (
	"cmp"
	"go/ast"
	"go/build"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// documents are the JSON that users read and write, and the Go type of each. When a type moves or is renamed, change it here.
var documents = map[string]string{
	"check":         "exporter/internal/check.report",
	"audit":         "exporter/internal/audit.report",
	"status":        "remediator/internal/status.Status",
	"plan":          "remediator/internal/planner.Plan",
	"incidents":     "remediator/internal/api.History",
	"summary":       "remediator/internal/api.Summary",
	"ack":           "remediator/internal/control.Ack",
	"gaps":          "remediator/internal/api.Gaps",
	"failure":       "remediator/internal/api.failure",
	"table-request": "remediator/internal/api.tableRequest",
	"hold-request":  "remediator/internal/api.HoldRequest",
	"gap-request":   "remediator/internal/api.gapRequest",
	"setup-request": "remediator/internal/backfill.SetupRequest",
	"setup":         "remediator/internal/backfill.SetupPlan",
}

// enumerations are the types whose constants users see in JSON, labels and logs.
var enumerations = map[string]string{
	"status":    "shared/health.Status",
	"cause":     "shared/health.Cause",
	"reason":    "shared/health.Reason",
	"activity":  "shared/health.Activity",
	"finding":   "internal/account.Kind",
	"note":      "exporter/internal/check.noteName",
	"remedy":    "shared/config.Remedy",
	"refusal":   "internal/policy.Refusal",
	"outcome":   "remediator/internal/journal.Outcome",
	"event":     "remediator/internal/journal.EventKind",
	"gap-state": "remediator/internal/journal.GapState",
}

// addTypes goes by the declarations, since no one run fills every field or meets every refusal, and this package may not import them.
func (n names) addTypes(t *testing.T) {
	source := newSource(t)
	for document, name := range documents {
		_, declared := source.lookUp(name)
		n.addFields(document+" ", declared, nil)
	}
	for kind, name := range enumerations {
		scope, declared := source.lookUp(name)
		for _, member := range scope.Names() {
			if c, ok := scope.Lookup(member).(*types.Const); ok && types.Identical(c.Type(), declared) {
				n.add("value %s %s", kind, constant.StringVal(c.Val()))
			}
		}
	}
}

// addFields follows the rules of encoding/json. within are the types that it is already inside of.
func (n names) addFields(prefix string, t types.Type, within []types.Type) {
	if slices.Contains(within, t) {
		return
	}
	within = append(within, t)
	switch t := t.Underlying().(type) {
	case interface{ Elem() types.Type }:
		n.addFields(prefix, t.Elem(), within)
	case *types.Struct:
		for i := range t.NumFields() {
			field := t.Field(i)
			name, _, _ := strings.Cut(reflect.StructTag(t.Tag(i)).Get("json"), ",")
			switch {
			case field.Embedded() && name == "":
				n.addFields(prefix, field.Type(), within)
			case field.Exported() && name != "-":
				path := prefix + cmp.Or(name, field.Name())
				n.add("json %s", path)
				n.addFields(path+".", field.Type(), within)
			}
		}
	}
}

// A source type-checks our packages, with the compiler's export data for what they import.
type source struct {
	t        *testing.T
	files    *token.FileSet
	importer types.Importer
}

func newSource(t *testing.T) source {
	exports := map[string]string{}
	for line := range strings.Lines(run(t, "go", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", "./exporter/...", "./remediator/...")) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = file
	}
	files := token.NewFileSet()
	return source{t, files, importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })}
}

// lookUp takes a package's folder, a dot, and the name of a type.
func (s source) lookUp(qualified string) (*types.Scope, types.Type) {
	folder, name, _ := strings.Cut(qualified, ".")
	listing, err := build.ImportDir(filepath.Join(root, folder), 0)
	must(s.t, err)
	var files []*ast.File
	for _, file := range listing.GoFiles {
		parsed, err := parser.ParseFile(s.files, filepath.Join(listing.Dir, file), nil, 0)
		must(s.t, err)
		files = append(files, parsed)
	}
	checker := types.Config{Importer: s.importer, IgnoreFuncBodies: true}
	checked, err := checker.Check(module+"/"+folder, s.files, files, nil)
	must(s.t, err)
	declared := checked.Scope().Lookup(name)
	if declared == nil {
		s.t.Fatalf("there is no type %s: if it has moved, say where in types_test.go", qualified)
	}
	return checked.Scope(), declared.Type()
}
