package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)

// syntaxError rewrites the one message of the YAML parser that quotes the text.
func syntaxError(err error, text string) error {
	match := unknownAnchor.FindStringSubmatch(err.Error())
	if match == nil {
		return err
	}
	before, _, _ := strings.Cut(text, "*"+match[1])
	return &mistake{strings.Count(before, "\n") + 1, "a value starts with *, and no anchor has that name; if it is no alias, put it in quotes"}
}

// checkSyntax finds what is wrong whatever the keys mean. It goes before the library, whose messages would quote the text.
func checkSyntax(root *yaml.Node) error {
	if err := checkNodes(root); err != nil {
		return err
	}
	if root.Decode(new(any)) != nil {
		return errors.New("an alias is inside its own anchor, expands too far, or is merged with << and has no keys")
	}
	return nil
}

func checkNodes(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode && node.Decode(new(any)) != nil {
		return mistakeAt(node, "", "a value does not fit its tag; if it starts with !, put it in quotes")
	}
	if node.Kind == yaml.MappingNode {
		if err := checkKeysAreDistinct(node); err != nil {
			return err
		}
	}
	for _, child := range node.Content {
		if err := checkNodes(child); err != nil {
			return err
		}
	}
	return nil
}

func checkKeysAreDistinct(mapping *yaml.Node) error {
	lines := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key := pair[0]
		if key.Kind != yaml.ScalarNode {
			return mistakeAt(key, "", "a key is not a name; if a value starts with { or [, put it in quotes")
		}
		if first, isRepeated := lines[key.Value]; isRepeated {
			return mistakeAt(key, "", "the key %s is already defined at line %d", quoted(key.Value), first)
		}
		lines[key.Value] = key.Line
	}
	return nil
}

// decode is Node.Decode with an error that quotes no value.
func decode(node *yaml.Node, into any) error {
	err := node.Decode(into)
	if _, quotesValue := errors.AsType[*yaml.TypeError](err); quotesValue {
		return fmt.Errorf("a value at or after line %d is of the wrong kind", node.Line)
	}
	return err
}
