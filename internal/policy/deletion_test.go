//go:build e2e

package policy

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const storiesDir = "../../remediator/internal/engine"

// The stories are built once, against a copy of this package in which each list leaves out the entry that DELETED_GUARD numbers.
const deleter = `package policy

import (
	"os"
	"strconv"
)

func withoutDeleted[T any](first int, list []T) (kept []T) {
	for i, entry := range list {
		if strconv.Itoa(first+i) != os.Getenv("DELETED_GUARD") {
			kept = append(kept, entry)
		}
	}
	return kept
}
`

// storyRounds together have every story but the simulation. Most deletions are caught by the first, which is short.
var storyRounds = [][]string{
	{"-test.run=" + refusalStories},
	{"-test.skip=" + refusalStories + "|TestSimulation"},
}

const refusalStories = "Refus|TestGuards$|TestBrakes$"

var failedStory = regexp.MustCompile(`--- FAIL: (\S+)`)

func TestDeletingAnyGuardFailsAStory(t *testing.T) {
	entries, overlay := overlayWithDeleter(t)
	for _, list := range []string{"tableGuards", "commonGuards", "stops", "brakes", "reset", "skipPreconditions", "replayChecks", "replayProofs"} {
		if !slices.ContainsFunc(entries, func(entry string) bool { return strings.HasPrefix(entry, list+".") }) {
			t.Fatalf("the list %s was not found in the source", list)
		}
	}
	stories := filepath.Join(t.TempDir(), "stories.test")
	if out, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", overlay, "-o", stories, storiesDir).CombinedOutput(); err != nil {
		t.Fatalf("build the stories: %v\n%s", err, out)
	}
	if failed := firstFailure(t, stories, "none"); failed != "" {
		t.Fatalf("%s fails with nothing deleted", failed)
	}
	for number, entry := range entries {
		t.Run(entry, func(t *testing.T) {
			t.Parallel()
			failed := firstFailure(t, stories, strconv.Itoa(number))
			if failed == "" {
				t.Fatal("every story passes without it")
			}
			t.Log("caught by", failed)
		})
	}
}

// firstFailure returns the name of the first story that fails, or nothing if all pass.
func firstFailure(t *testing.T, stories, deleted string) string {
	for _, round := range storyRounds {
		command := exec.Command(stories, append([]string{"-test.failfast", "-test.timeout=5m"}, round...)...)
		command.Dir = storiesDir
		command.Env = append(os.Environ(), "DELETED_GUARD="+deleted)
		out, err := command.CombinedOutput()
		if err == nil {
			continue
		}
		names := failedStory.FindAllSubmatch(out, -1)
		if len(names) == 0 {
			t.Fatalf("the stories ended with no verdict: %v\n%s", err, out)
		}
		return string(names[len(names)-1][1])
	}
	return ""
}

// overlayWithDeleter returns the entries of all lists of guards in the order of their numbers, and the file for go's -overlay.
func overlayWithDeleter(t *testing.T) (entries []string, overlay string) {
	dir := t.TempDir()
	write := func(name string, content []byte) string {
		path := filepath.Join(dir, name)
		must(t, os.WriteFile(path, content, 0o600))
		return path
	}
	here, err := os.Getwd()
	must(t, err)
	replace := map[string]string{filepath.Join(here, "deleter.go"): write("deleter.go", []byte(deleter))}
	names, err := filepath.Glob("*.go")
	must(t, err)
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		source, err := os.ReadFile(name)
		must(t, err)
		file, err := parser.ParseFile(token.NewFileSet(), name, source, 0)
		must(t, err)
		for _, list := range slices.Backward(listsIn(file)) {
			from := list.Pos() - file.FileStart
			to := list.End() - file.FileStart
			source = fmt.Appendf(nil, "%swithoutDeleted(%d, %s)%s", source[:from], len(entries), source[from:to], source[to:])
			for _, entry := range list.Elts {
				entries = append(entries, list.owner+"."+types.ExprString(entry))
			}
		}
		replace[filepath.Join(here, name)] = write(name, source)
	}
	text, err := json.Marshal(map[string]any{"Replace": replace})
	must(t, err)
	return entries, write("overlay.json", text)
}

// A guardList is a list of guards in the source, and the name of the function or variable that has it.
type guardList struct {
	*ast.CompositeLit
	owner string
}

func listsIn(file *ast.File) []guardList {
	var lists []guardList
	var owner string
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			owner = node.Name.Name
		case *ast.ValueSpec:
			owner = node.Names[0].Name
		case *ast.CompositeLit:
			if isListOfGuards(node) {
				lists = append(lists, guardList{node, owner})
			}
		}
		return true
	})
	return lists
}

func isListOfGuards(literal *ast.CompositeLit) bool {
	if _, isSlice := literal.Type.(*ast.ArrayType); !isSlice {
		return false
	}
	name := types.ExprString(literal.Type)
	return name == "[]guard" || name == "[]func(replay) string" || strings.HasSuffix(name, ") Objection")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
