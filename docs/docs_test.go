// These tests hold the manual, the rules and the dashboards to the programs.
package docs_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

var bin string

func TestMain(m *testing.M) {
	var err error
	if bin, err = os.MkdirTemp("", "pinot-guard-docs-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(bin)
	if out, err := exec.Command("go", "build", "-o", bin, "../exporter/cmd/...", "../remediator/cmd/...").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, out))
	}
	m.Run()
}

var manual = []string{"../README.md", "../CHANGELOG.md", "*.md"}

// read returns the texts of the files that match, by path.
func read(t *testing.T, patterns ...string) map[string]string {
	texts := map[string]string{}
	for _, pattern := range patterns {
		files, _ := filepath.Glob(pattern)
		if len(files) == 0 {
			t.Fatalf("no file matches %s", pattern)
		}
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			texts[file] = string(text)
		}
	}
	return texts
}

// find returns the first group of each match, and fails if there is none.
func find(t *testing.T, pattern string, files ...string) []string {
	t.Helper()
	var found []string
	for _, text := range read(t, files...) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			found = append(found, match[1])
		}
	}
	if len(found) == 0 {
		t.Fatalf("nothing matches %s in %s", pattern, files)
	}
	return found
}

func mentions(t *testing.T, file, format string, names ...string) {
	t.Helper()
	text := read(t, file)[file]
	for _, name := range names {
		if want := fmt.Sprintf(format, name); !regexp.MustCompile(want).MatchString(text) {
			t.Errorf("%s has nothing like %s", file, want)
		}
	}
}

func TestEverythingHasItsEntry(t *testing.T) {
	const entry = `\n### %s\n- \*\*Means.*\n- \*\*Confirm.*\n- \*\*Remediator.*\n- \*\*You`
	alerts := find(t, `- alert: (\w+)`, "../alerts/rules.yml")
	mentions(t, "runbooks.md", entry, alerts...)
	mentions(t, "alerts.md", `\[%s\]`, alerts...)
	for _, rule := range strings.Split(read(t, "../alerts/rules.yml")["../alerts/rules.yml"], "- alert: ")[1:] {
		if name, _, _ := strings.Cut(rule, "\n"); !strings.Contains(rule, "runbook: docs/runbooks.md#"+strings.ToLower(name)+"\n") {
			t.Errorf("%s does not link to its runbook", name)
		}
	}
	for _, cause := range health.Causes() {
		mentions(t, "runbooks.md", entry, string(cause))
		mentions(t, "runbooks.md", `### %s\n- \*\*Means\*\* \(`+string(cause.Explain().Kind), string(cause))
	}
	for _, reason := range health.Reasons() {
		mentions(t, "diagnosis.md", "`%s`", string(reason))
	}
	mentions(t, "audit.md", "\\| `%s` \\|", find(t, `(?:Kind = |json:)"(\w+_\w+)"`, "../internal/account/result.go")...)
	mentions(t, "safety.md", "\\| `%s` \\|", find(t, `Refusal = "(\w+)"`, "../internal/policy/refusal.go")...)
}

func TestLinksLeadSomewhere(t *testing.T) {
	for file, text := range read(t, manual...) {
		for _, link := range regexp.MustCompile(`\]\(([^)#:]*)#?([^):]*)\)`).FindAllStringSubmatch(text, -1) {
			target := file
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(file), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", file, err)
			} else if link[2] != "" {
				mentions(t, target, `(?mi)^#+ %s$`, strings.ReplaceAll(link[2], "-", "[ -]"))
			}
		}
	}
}

func TestExampleConfigsLoad(t *testing.T) {
	for _, example := range find(t, "(?s)```yaml\n(.*?)```", manual...) {
		file := filepath.Join(t.TempDir(), "example.yml")
		err := os.WriteFile(file, []byte(example), 0o600)
		var rules struct {
			Groups []struct {
				Rules []struct{ Labels struct{ Threshold string } }
			}
		}
		switch {
		case err != nil:
		case strings.HasPrefix(example, "# values.yaml"): // e2e/chart gives these to Helm
		case strings.HasPrefix(example, "# guard.yml"):
			_, err = config.Load(file)
		default:
			if err = yaml.Unmarshal([]byte(example), &rules); err == nil {
				mentions(t, "../alerts/rules.yml", `labels: \{threshold: %s\}`, rules.Groups[0].Rules[0].Labels.Threshold)
			}
		}
		if err != nil {
			t.Errorf("%v in\n%s", err, example)
		}
	}
}

// With --config.check, a program parses its whole command line and then stops, before it contacts anything.
func TestCommandsParse(t *testing.T) {
	const program = `(pinot-(?:exporter|remediator) [^&\n` + "`" + `]*)`
	commands := find(t, `(?m)^ *(?:\$ )?`+program, manual...)
	commands = append(commands, find(t, `(?m)(?:ExecStart=/usr/local/bin/|command: (?:>-\s+)?)`+program, "../deploy/systemd/*.service", "../docker-compose.yml")...)
	for _, command := range commands {
		command = regexp.MustCompile(` --config\.\S+`).ReplaceAllString(command, "")
		cmd := exec.Command("sh", "-c", bin+"/"+command+" --config.check --config.file=../deploy/guard.yml")
		cmd.Env = []string{"PINOT_CONTROLLER_URL=pinot:9000"}
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "is valid") {
			t.Errorf("%s: %s", command, out)
		}
	}
	mentions(t, "../Makefile", `(?m)^%s:`, find(t, "(?m)(?:^|`)make ([a-z0-9-]+)", manual...)...)

	var help string
	for _, name := range []string{"pinot-exporter", "pinot-remediator"} {
		out, _ := exec.Command(filepath.Join(bin, name), "--help-long").Output() // its text is checked below
		help += strings.ReplaceAll(string(out), "[no-]", "")
	}
	for _, flag := range find(t, "(?:`|- )--(?:no-)?([a-z][a-z.-]+)", "*.md", "../deploy/kubernetes/statefulset.yml") {
		if !regexp.MustCompile("--" + regexp.QuoteMeta(flag) + `[=\s]`).MatchString(help) {
			t.Errorf("there is no flag --%s", flag)
		}
	}
}
