package release

import (
	"cmp"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/shared/config"
)

var (
	commandLine = regexp.MustCompile(`^([a-z][a-z -]*?)(?: \[<flags>\])?((?: \[?<\S+)*)$`)
	flagLine    = regexp.MustCompile(`^ {2,8}(?:(-\w), )?--(\[no-\])?([\w.-]+)`)
)

// addCommandLine reads the help of a program, in which each command is followed by its own flags.
func (n names) addCommandLine(t *testing.T, path string) {
	program := filepath.Base(path)
	command := program
	for line := range strings.SplitSeq(run(t, path, "--help-long"), "\n") {
		if match := commandLine.FindStringSubmatch(line); match != nil {
			command = program + " " + match[1]
			n.add("command %s", command)
			for i := range strings.Fields(match[2]) {
				n.add("argument %s %d", command, i+1)
			}
		}
		if match := flagLine.FindStringSubmatch(line); match != nil {
			short, negation, name := match[1], match[2], match[3]
			n.add("flag %s --%s", command, name)
			if negation != "" {
				n.add("flag %s --no-%s", command, name)
			}
			if short != "" {
				n.add("flag %s %s", command, short)
			}
		}
	}
}

// addConfigKeys offers the loader a file for each field of the config.
func (n names) addConfigKeys(t *testing.T) {
	file := filepath.Join(t.TempDir(), "guard.yml")
	isKnown := func(key []string) bool {
		text := "{" + strings.Join(key, ": {") + ": null" + strings.Repeat("}", len(key)) // one item may stand for a list
		must(t, os.WriteFile(file, []byte(text), 0o600))
		_, err := config.Load(file)
		return err == nil || !strings.Contains(err.Error(), "unknown key") // it may need a value, or other keys beside it
	}
	if isKnown([]string{"remediation", "tables", "no_such_key"}) {
		t.Fatal("an unknown key cannot be told from a known one")
	}
	for _, key := range yamlKeys(reflect.TypeFor[config.Config](), nil) {
		if isKnown(key) {
			n.add("config %s", strings.Join(key, "."))
		}
	}
}

func yamlKeys(t reflect.Type, parent []string) (keys [][]string) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	for field := range t.Fields() {
		tag, tagged := field.Tag.Lookup("yaml")
		name, options, _ := strings.Cut(tag, ",")
		switch {
		case !tagged || name == "-":
		case options == "inline":
			keys = append(keys, yamlKeys(field.Type, parent)...)
		default:
			key := append(slices.Clone(parent), cmp.Or(name, strings.ToLower(field.Name)))
			keys = append(keys, key)
			keys = append(keys, yamlKeys(field.Type, key)...)
		}
	}
	return keys
}

func (n names) addEnvironment(t *testing.T) {
	variable := regexp.MustCompile(`"((?:PINOT|SLACK)_[A-Z_]+)"`)
	for path, text := range goFiles(t) {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		for _, match := range variable.FindAllStringSubmatch(text, -1) {
			n.add("variable %s", match[1])
		}
	}
}
