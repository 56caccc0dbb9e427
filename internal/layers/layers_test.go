// Package layers has only tests. They hold the direction of the module's imports. Test files may import anything.
package layers

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var layers = []layer{
	{folder: "exporter", never: "remediator e2e"},
	{folder: "remediator", never: "exporter e2e"},
	{folder: "shared", never: "exporter remediator e2e"},
	{folder: "internal", never: "exporter remediator e2e"},
	{folder: "internal/observe", never: "internal/policy"},

	{folder: "internal/account", isPure: true},
	{folder: "internal/command", isPure: true},
	{folder: "internal/copies", isPure: true},
	{folder: "internal/facts", isPure: true, never: "internal/policy"},
	{folder: "internal/offsets", isPure: true},
	{folder: "internal/policy", isPure: true},
	{folder: "internal/threshold", isPure: true},
	{folder: "remediator/internal/brakes", isPure: true},
	{folder: "shared/health", isPure: true},

	{folder: "remediator/internal/journal", impure: "Journal Open Path IsMissing"},
	{folder: "shared/config", impure: "Config Load"},
	{folder: "shared/pinot", impure: "Client NewClient"},
	{folder: "shared/stream", impure: "Pool NewPool"},
}

// floors has the remediator's packages from the bottom up. Each imports only those of the floors below its own.
var floors = []string{
	"journal manual restart",
	"brakes notice status store topics",
	"env ledger metrics",
	"backfill headline inspect listing",
	"page",
	"survey",
	"clearance repair",
	"engine eviction sweep",
	"batch webhook",
	"control",
	"planner",
	"service",
	"api",
	"app",
}

// A layer is a folder, with all that is below it. Its lists are separated by spaces.
type layer struct {
	folder string
	// never has the folders that it does not import.
	never string
	// isPure means no I/O and no clock. It imports only plainLibraries, pure layers, and layers that say what is impure in them.
	isPure bool
	// impure is for a package that has both plain types and clients. It has the names that a pure layer does not use.
	impure string
}

// plainLibraries has the standard packages that a pure layer may import, and what is impure in each.
// Every call to Pinot or Kafka takes a context, so that package is not among them.
var plainLibraries = map[string]string{
	"cmp": "", "errors": "", "iter": "", "maps": "", "math": "", "regexp": "", "slices": "", "sort": "", "strconv": "", "strings": "", "unicode": "",
	"fmt":  "Print Printf Println Scan Scanf Scanln",
	"time": "Now Since Until Sleep After AfterFunc Tick NewTicker NewTimer",
}

const module = "github.com/pinot-guard/pinot-guard/"

func TestImportsGoOneWay(t *testing.T) {
	for _, breach := range breaches(t, os.DirFS("../.."), layers) {
		t.Error(breach)
	}
}

func TestTheRemediatorImportsOnlyDownwards(t *testing.T) {
	const root = "remediator/internal/"
	var table []layer
	var above []string
	for _, floor := range slices.Backward(floors) {
		for name := range strings.FieldsSeq(floor) {
			above = append(above, root+name)
		}
		for name := range strings.FieldsSeq(floor) {
			others := slices.DeleteFunc(slices.Clone(above), func(folder string) bool { return folder == root+name })
			table = append(table, layer{folder: root + name, never: strings.Join(others, " ")})
		}
	}
	for _, breach := range breaches(t, os.DirFS("../.."), table) {
		t.Error(breach)
	}
	folders, err := os.ReadDir("../../" + root)
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range folders {
		if !slices.Contains(above, root+folder.Name()) {
			t.Errorf("%s is on no floor", folder.Name())
		}
	}
}

func TestEachKindOfBreachIsFound(t *testing.T) {
	table := []layer{{folder: "pure", isPure: true, never: "above"}, {folder: "above", isPure: true}, {folder: "mixed", impure: "Client"}}
	for source, want := range map[string]string{
		`import "time"; var _ time.Duration`:                "",
		`import "M/mixed"; var _ mixed.Plain`:               "",
		`import "M/above/below"`:                            "pure/a.go imports above/below, which pure never does",
		`import "os"`:                                       "pure/a.go imports os, which is not known to be pure",
		`import "M/other"`:                                  "pure/a.go imports other, which is not known to be pure",
		`import "time"; var _ = time.Now`:                   "pure/a.go uses time.Now, which is not pure",
		`import clock "time"; func f() { clock.Sleep(1) } `: "pure/a.go uses clock.Sleep, which is not pure",
		`import "M/mixed"; var _ *mixed.Client`:             "pure/a.go uses mixed.Client, which is not pure",
	} {
		files := fstest.MapFS{
			"pure/a.go":  {Data: []byte("package pure; " + strings.ReplaceAll(source, "M/", module))},
			"above/a.go": {Data: []byte("package above")},
			"mixed/a.go": {Data: []byte("package mixed; type Client int")},
		}
		if have := strings.Join(breaches(t, files, table), "\n"); have != want {
			t.Errorf("%s: want %q, have %q", source, want, have)
		}
	}
}

func breaches(t *testing.T, files fs.FS, table []layer) (found []string) {
	for _, l := range table {
		declared := map[string]bool{}
		for name, file := range sourceIn(t, files, l.folder) {
			for _, breach := range l.breachesIn(file, table) {
				found = append(found, name+" "+breach)
			}
			noteDeclared(file, declared)
		}
		for name := range strings.FieldsSeq(l.impure) {
			if !declared[name] {
				found = append(found, fmt.Sprintf("%s has no %s: if that was renamed, say so in the table", l.folder, name))
			}
		}
	}
	return found
}

func (l layer) breachesIn(file *ast.File, table []layer) (found []string) {
	for _, spec := range file.Imports {
		imported := strings.TrimPrefix(strings.Trim(spec.Path.Value, `"`), module)
		isImported := func(folder string) bool { return isWithin(imported, folder) }
		impure, isAllowed := impureNamesOf(imported, table)
		switch {
		case slices.ContainsFunc(strings.Fields(l.never), isImported):
			found = append(found, fmt.Sprintf("imports %s, which %s never does", imported, l.folder))
		case l.isPure && !isAllowed:
			found = append(found, fmt.Sprintf("imports %s, which is not known to be pure", imported))
		case l.isPure:
			name := path.Base(imported)
			if spec.Name != nil {
				name = spec.Name.Name
			}
			found = append(found, usesOf(file, name, strings.Fields(impure))...)
		}
	}
	return found
}

func isWithin(name, folder string) bool { return strings.HasPrefix(name+"/", folder+"/") }

// impureNamesOf says whether a pure layer may import a package, and which of its names it must then leave alone.
func impureNamesOf(imported string, table []layer) (impure string, isAllowed bool) {
	for _, l := range table {
		if isWithin(imported, l.folder) && (l.isPure || l.impure != "") {
			return l.impure, true
		}
	}
	impure, isAllowed = plainLibraries[imported]
	return impure, isAllowed
}

func usesOf(file *ast.File, pkg string, names []string) (found []string) {
	for node := range ast.Preorder(file) {
		selector, isSelector := node.(*ast.SelectorExpr)
		if !isSelector || !slices.Contains(names, selector.Sel.Name) {
			continue
		}
		if owner, isName := selector.X.(*ast.Ident); isName && owner.Name == pkg {
			found = append(found, fmt.Sprintf("uses %s.%s, which is not pure", pkg, selector.Sel.Name))
		}
	}
	return found
}

func noteDeclared(file *ast.File, declared map[string]bool) {
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.FuncDecl:
			declared[node.Name.Name] = true
		case *ast.TypeSpec:
			declared[node.Name.Name] = true
		}
	}
}

// sourceIn returns, by name, the files in and below a folder that are not tests.
func sourceIn(t *testing.T, files fs.FS, folder string) map[string]*ast.File {
	parsed := map[string]*ast.File{}
	err := fs.WalkDir(files, folder, func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(files, name)
		if err == nil {
			parsed[name], err = parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}
