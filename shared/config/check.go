package config

import (
	"cmp"
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	promconfig "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/pinot-guard/pinot-guard/internal/suggest"
)

const (
	nullTag  = "!!null"
	mergeTag = "!!merge"
)

// A mistake is an error at a known place in the file.
type mistake struct {
	line int
	text string
}

func (m *mistake) Error() string { return m.text }

func mistakeAt(node *yaml.Node, path, format string, args ...any) error {
	return &mistake{node.Line, strings.TrimPrefix(path+": ", ": ") + fmt.Sprintf(format, args...)}
}

// check holds a node against the type that it will be decoded into, so that a mistake gets a line and
// advice. It also rewrites what is plainly meant: a quoted number, or one item in place of a list.
func check(node *yaml.Node, t reflect.Type, path string) error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	value := reflect.New(t).Interface()
	_, isText := value.(encoding.TextUnmarshaler)
	_, decodesItself := value.(interface{ UnmarshalYAML(func(any) error) error })
	switch kind := t.Kind(); {
	case node.ShortTag() == nullTag && kind == reflect.Slice && strings.HasSuffix(path, "remedies"):
		return mistakeAt(node, path, "is empty; write [] for none, or leave the key out for all")
	case node.ShortTag() == nullTag && mayBeEmpty(path):
		return nil
	case isEmpty(node):
		return mistakeAt(node, path, "is empty; give it a value, or leave the key out")
	case t == reflect.TypeFor[Tables]() && node.Kind == yaml.SequenceNode:
		return joinTables(node, path)
	case kind == reflect.Slice:
		return checkList(node, t, path)
	case kind == reflect.Map:
		return checkMap(node, t, path)
	case t == reflect.TypeFor[promconfig.Headers]():
		return checkHeaders(node, path)
	case t == reflect.TypeFor[promconfig.URL]():
		return checkProxyURL(node, path)
	case kind == reflect.Struct && !isText:
		return checkStruct(node, t, path)
	case node.Kind != yaml.ScalarNode:
		return mistakeAt(node, path, "takes a single value")
	case t == reflect.TypeFor[model.Duration]():
		d, err := ParseDuration(node.Value)
		if err != nil {
			return mistakeAt(node, path, "%v", withoutValue(err, node.Value))
		}
		node.SetString(model.Duration(d).String())
	case isText || decodesItself && kind != reflect.Struct:
		if err := decode(node, value); err != nil {
			return mistakeAt(node, path, "%v", withoutValue(err, node.Value))
		}
	case kind == reflect.Bool:
		node.Tag, node.Style, node.Value = "", 0, strings.TrimSpace(node.Value)
		if node.Decode(value) != nil {
			return mistakeAt(node, path, "takes true or false")
		}
	case kind == reflect.Int || kind == reflect.Int64:
		n, err := strconv.ParseUint(strings.ReplaceAll(strings.TrimSpace(node.Value), "_", ""), 10, 31)
		if err != nil {
			return mistakeAt(node, path, "takes a whole number, 0 or more")
		}
		node.Tag, node.Style, node.Value = "!!int", 0, strconv.FormatUint(n, 10)
	}
	return nil
}

// mayBeEmpty is true of the sections whose entries may all be commented out. Any other key with
// no value is a mistake, or a template that has failed, and its default may be no protection at all.
func mayBeEmpty(path string) bool {
	isTopLevel := !strings.Contains(path, ".")
	return isTopLevel || slices.Contains([]string{"kafka.clusters", "remediation.tables", "remediation.restart"}, path)
}

func isEmpty(node *yaml.Node) bool {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	isBlank := node.Kind == yaml.ScalarNode && strings.TrimSpace(node.Value) == ""
	return isBlank || node.ShortTag() == nullTag
}

func checkList(node *yaml.Node, t reflect.Type, path string) error {
	if node.Kind != yaml.SequenceNode {
		item := *node
		*node = yaml.Node{Kind: yaml.SequenceNode, Line: item.Line, Content: []*yaml.Node{&item}}
	}
	for _, item := range node.Content {
		if isEmpty(item) {
			return mistakeAt(item, path, "has an empty item")
		}
		if err := check(item, t.Elem(), path); err != nil {
			return err
		}
	}
	return nil
}

// joinTables takes a YAML list of tables for the same list in one line.
func joinTables(node *yaml.Node, path string) error {
	var items []string
	if node.Decode(&items) != nil {
		return mistakeAt(node, path, "takes a list of names or patterns")
	}
	*node = yaml.Node{Line: node.Line}
	node.SetString(strings.Join(items, ", "))
	return check(node, reflect.TypeFor[Tables](), path)
}

// checkMap goes before the library, whose message would quote the value.
func checkMap(node *yaml.Node, t reflect.Type, path string) error {
	switch {
	case node.Decode(reflect.New(t).Interface()) == nil:
		return nil
	case t.Elem().Kind() == reflect.Slice:
		return mistakeAt(node, path, "takes names with a list each, such as {name: [value]}")
	}
	return mistakeAt(node, path, "takes names with one value each, such as {name: value}")
}

func checkStruct(node *yaml.Node, t reflect.Type, path string) error {
	if err := checkKeys(node, t, path); err != nil {
		return err
	}
	value := reflect.New(t).Interface()
	switch v := value.(type) {
	case *Remediation:
		*v = defaultRemediation()
	case *RestartSettings:
		*v = defaultRestart()
	case *TableRule:
		v.TableSettings = defaultRemediation().TableSettings
	}
	err := decode(node, value) // runs the checks of Prometheus's own types
	if err == nil {
		err = validateHTTP(value)
	}
	if v, ok := value.(interface{ validate() error }); ok && err == nil {
		err = v.validate()
	}
	if err != nil {
		return mistakeAt(node, path, "%v", err)
	}
	return nil
}

func checkKeys(node *yaml.Node, t reflect.Type, path string) error {
	fields := fieldsOf(t)
	names := slices.Sorted(maps.Keys(fields))
	if node.Kind != yaml.MappingNode {
		return mistakeAt(node, path, "takes keys, such as %s", strings.Join(names[:min(len(names), 4)], ", "))
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		var err error
		switch field, known := fields[key.Value]; {
		case key.ShortTag() == mergeTag:
			for _, merged := range mergedMaps(value) {
				err = cmp.Or(err, checkKeys(merged, t, path))
			}
		case !known:
			err = mistakeAt(key, path, "unknown key %s", unknownKey(key, value, names))
		case strings.HasSuffix(key.Value, "_ref"):
			err = mistakeAt(key, path, "%s needs a secret manager, and there is none; use %s_file", key.Value, strings.TrimSuffix(key.Value, "_ref"))
		default:
			err = check(value, field, strings.TrimPrefix(path+"."+key.Value, "."))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// unknownKey names a key, if that is safe, and says what would be right.
func unknownKey(key, value *yaml.Node, known []string) string {
	// With no space after the colon, the value is part of the key.
	name, _, _ := strings.Cut(key.Value, ":")
	if suggestion := suggest.DidYouMean(name, known); suggestion != "" && isMisspelling.MatchString(name) {
		return strconv.Quote(name) + suggestion
	}
	shown := quoted(name)
	if isEmpty(value) { // it may be the part of a password that follows a comma
		shown = notShown
	}
	return shown + cmp.Or(suggest.DidYouMean(key.Value, known), "; the keys here are "+strings.Join(known, ", "))
}

var isMisspelling = regexp.MustCompile(`^[\w-]+$`)

func mergedMaps(node *yaml.Node) []*yaml.Node {
	switch node.Kind {
	case yaml.AliasNode:
		return mergedMaps(node.Alias)
	case yaml.SequenceNode:
		var all []*yaml.Node
		for _, item := range node.Content {
			all = append(all, mergedMaps(item)...)
		}
		return all
	}
	return []*yaml.Node{node}
}

func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if strings.Contains(options, "inline") && field.Type.Kind() == reflect.Struct {
			maps.Copy(fields, fieldsOf(field.Type))
		} else if name != "" && name != "-" {
			fields[name] = field.Type
		}
	}
	return fields
}

// ParseDuration takes Prometheus's durations, such as 1d12h, and Go's, such as 1.5h.
func ParseDuration(text string) (time.Duration, error) {
	text = strings.ReplaceAll(text, " ", "")
	if d, err := model.ParseDuration(text); err == nil {
		return time.Duration(d), nil
	}
	if d, err := time.ParseDuration(text); err == nil && d >= 0 {
		return d, nil
	}
	if n, err := strconv.ParseFloat(text, 64); err == nil && n > 0 {
		return 0, fmt.Errorf("%s has no unit; did you mean %[1]ss or %[1]sm?", text)
	}
	return 0, fmt.Errorf("%q is not a duration; write it like 30s, 15m or 6h", text)
}
