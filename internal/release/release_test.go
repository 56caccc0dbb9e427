package release

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	root   = "../.."
	module = "github.com/pinot-guard/pinot-guard"
)

// names are what the product offers, each as a line that starts with its kind.
type names map[string]bool

func (n names) add(format string, args ...any) { n[fmt.Sprintf(format, args...)] = true }

func (n names) sorted() []string { return slices.Sorted(maps.Keys(n)) }

// offered builds and runs today's programs. It also returns the journal that the remediator wrote.
func offered(t *testing.T) (_ names, journal []byte) {
	n := names{}
	bin := t.TempDir()
	run(t, "go", "build", "-o", bin, "./exporter/cmd/...", "./remediator/cmd/...")
	n.addCommandLine(t, filepath.Join(bin, exporter))
	n.addCommandLine(t, filepath.Join(bin, remediator))
	n.addConfigKeys(t)
	n.addEnvironment(t)
	n.addRules(t)
	n.addTypes(t)
	return n, n.addRunningPrograms(t, bin)
}

func TestEveryReleasedNameIsStillOffered(t *testing.T) {
	today, _ := offered(t)
	for _, snapshot := range snapshots(t) {
		for _, name := range releasedNames(t, snapshot) {
			if !today[name] {
				t.Errorf("release %s had this, and it is gone: %s", filepath.Base(snapshot), name)
			}
		}
	}
}

func snapshots(t *testing.T) []string {
	folders, err := filepath.Glob("testdata/*")
	must(t, err)
	if len(folders) == 0 {
		t.Fatal("there is no snapshot")
	}
	return folders
}

func releasedNames(t *testing.T, snapshot string) []string {
	return strings.Split(strings.TrimSpace(read(t, filepath.Join(snapshot, "names.txt"))), "\n")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// run runs a command at the root of the module, and returns its standard output.
func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = root
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(out)
}

// goFiles returns the texts of the product's Go files, by path. Reading them also tells Go's test cache what the tests depend on.
func goFiles(t *testing.T) map[string]string {
	texts := map[string]string{}
	for _, folder := range []string{"exporter", "remediator", "internal", "shared"} {
		must(t, filepath.WalkDir(filepath.Join(root, folder), func(path string, _ fs.DirEntry, err error) error {
			if err == nil && strings.HasSuffix(path, ".go") {
				texts[path] = read(t, path)
			}
			return err
		}))
	}
	return texts
}
