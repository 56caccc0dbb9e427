package docs_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"text/template"

	"go.yaml.in/yaml/v3"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// inspectSource visits every node of the programs' source.
func inspectSource(t *testing.T, visit func(ast.Node)) {
	for _, root := range []string{"../exporter", "../remediator", "../internal", "../shared"} {
		err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			isForTests := strings.HasSuffix(path, "_test.go") || strings.HasSuffix(filepath.Dir(path), "test")
			if err != nil || filepath.Ext(path) != ".go" || isForTests {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			for node := range ast.Preorder(file) {
				visit(node)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

// stringsInSource has the commands that are written by hand. One that takes a table shows here without it, and fails.
func stringsInSource(t *testing.T) (texts []string) {
	inspectSource(t, func(node ast.Node) {
		if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			text, _ := strconv.Unquote(literal.Value) // it has been parsed
			texts = append(texts, text)
		}
	})
	return texts
}

// builtInSource has each command that the source builds, with the flags of that place.
func builtInSource(t *testing.T, controller string) (commands []string) {
	heal := func(flags ...command.Flag) string { return command.Heal(table, flags...) }
	builders := map[string]func(...command.Flag) string{
		"Heal":            heal,
		"heal":            heal,
		"healPartition":   func(flags ...command.Flag) string { return heal(append(flags, command.Partition(0))...) },
		"Check":           func(flags ...command.Flag) string { return command.Check(table, controller, flags...) },
		"Audit":           func(flags ...command.Flag) string { return command.Audit(table, controller, flags...) },
		"HealDespiteHold": func(...command.Flag) string { return command.HealDespiteHold(table, "Ann Lee") },
		"Explain":         func(...command.Flag) string { return command.Explain(table) },
		"Release":         func(...command.Flag) string { return command.Release(table) },
		"Ack":             func(...command.Flag) string { return command.Ack(table) },
		"Setup":           func(flags ...command.Flag) string { return command.Setup(table, flags...) },
		"Recover":         func(...command.Flag) string { return command.Recover(table) },
		"Gaps":            func(...command.Flag) string { return command.Gaps(table) },
		"Backfill":        func(flags ...command.Flag) string { return command.Backfill(table, 1, flags...) },
		"Dismiss":         func(...command.Flag) string { return command.Dismiss(table, 1) },
	}
	flags := map[string]command.Flag{
		"command.AcceptLoss":       command.AcceptLoss,
		"command.ServersRestarted": command.ServersRestarted,
		"command.Kafka":            command.Kafka,
		"command.Deep":             command.Deep,
		"command.Partition":        command.Partition(0),
		"command.From":             command.From("0"),
		"command.Topic":            command.Topic("copies"),
		"config.Reset":             command.Remedy(config.Reset),
		"config.Reopen":            command.Remedy(config.Reopen),
		"config.ForceCommit":       command.Remedy(config.ForceCommit),
		"config.FillPartition":     command.Remedy(config.FillPartition),
	}
	inspectSource(t, func(node ast.Node) {
		call, isCall := node.(*ast.CallExpr)
		if !isCall {
			return
		}
		owner, name := selected(call.Fun)
		buildsCommand := owner == "command" && name != "Arg" && name != "Flag" // those two are kingpin's
		isHealOfPolicy := (owner == "c" || owner == "e") && strings.HasPrefix(name, "heal")
		switch build := builders[name]; {
		case build != nil && (buildsCommand || isHealOfPolicy):
			commands = append(commands, build(flagsIn(call, flags)...))
		case buildsCommand && name == "Remedy" && len(flagsIn(call, flags)) == 0:
			t.Errorf("this test has no flag for the remedy %v", call.Args[0])
		case buildsCommand && name != "Remedy" && name != "Join" && flags["command."+name] == "":
			t.Errorf("this test does not know command.%s", name)
		}
	})
	return commands
}

func flagsIn(call *ast.CallExpr, known map[string]command.Flag) (flags []command.Flag) {
	for node := range ast.Preorder(call) {
		owner, name := selected(node)
		if flag, isFlag := known[owner+"."+name]; isFlag {
			flags = append(flags, flag)
		}
	}
	return flags
}

// selected splits owner.name. Both are empty for any other node.
func selected(node ast.Node) (owner, name string) {
	if selector, ok := node.(*ast.SelectorExpr); ok {
		if identifier, ok := selector.X.(*ast.Ident); ok {
			return identifier.Name, selector.Sel.Name
		}
	}
	return "", ""
}

type sample struct {
	Labels map[string]string
	Value  float64
}

// annotations expands those that give advice, as Prometheus does: once while every query has a result, and once while only the controller's address is known.
func annotations(t *testing.T, controller string) (texts []string) {
	var rules struct {
		Groups []struct {
			Rules []struct{ Annotations map[string]string }
		}
	}
	const file = "../alerts/rules.yml"
	if err := yaml.Unmarshal([]byte(read(t, file)[file]), &rules); err != nil {
		t.Fatal(err)
	}
	labels := map[string]string{"table": table, "tables": table, "url": controller}
	for _, group := range rules.Groups {
		for _, rule := range group.Rules {
			for _, text := range rule.Annotations {
				if regexp.MustCompile(`pinot-(exporter|remediator) |curl |(GET|POST) /`).MatchString(text) {
					texts = append(texts, expand(t, text, labels, "pinot_"), expand(t, text, labels, "pinot_controller_info"))
				}
			}
		}
	}
	return texts
}

// expand gives a result to the queries that hold the text answered.
func expand(t *testing.T, text string, labels map[string]string, answered string) string {
	parsed, err := template.New("").Option("missingkey=zero").Funcs(template.FuncMap{
		"query": func(query string) []sample {
			if !strings.Contains(query, answered) {
				return nil
			}
			return []sample{{Labels: labels}}
		},
		"sortByLabel": func(_ string, samples []sample) []sample { return samples },
		"reReplaceAll": func(pattern, with, text string) string {
			return regexp.MustCompile(pattern).ReplaceAllString(text, with)
		},
	}).Parse("{{ $labels := . }}" + text)
	var out strings.Builder
	if err == nil {
		err = parsed.Execute(&out, labels)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func panelDescriptions(t *testing.T) []string {
	descriptions := strings.Join(find(t, `"description": "(.*)"`, "../dashboards/*.json"), "\n")
	return []string{strings.ReplaceAll(descriptions, "$table", table)}
}

// runbooks fills in the placeholders that the page explains.
func runbooks(t *testing.T, controller string) []string {
	fill := strings.NewReplacer(
		"CONTROLLER", controller,
		"CLUSTER", "sim",
		"TABLE", table,
		"SEGMENT", "orders__0__0__20260101T0000Z",
		"SERVER", pinottest.Server(0),
		"PARTITION", "0")
	return []string{fill.Replace(read(t, "runbooks.md")["runbooks.md"])}
}
