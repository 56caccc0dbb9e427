// Package commandtest finds the commands in what the programs print, as a reader would.
package commandtest

import (
	"regexp"
	"slices"
	"strings"
)

var (
	start = regexp.MustCompile(`\b(pinot-exporter|pinot-remediator|curl) `)
	// A word ends where the punctuation of a sentence or of Markdown begins.
	word       = regexp.MustCompile("^ ((?:'[^']*'|\\\\.|[^\\s'`,;()<])+)")
	subcommand = regexp.MustCompile(`^[a-z]+$`)
	// An argument is a flag, a number, an address, a quoted text or a placeholder. A table is told by its name.
	argument = regexp.MustCompile(`^(-|\d+$|https?:|'|[A-Z]{3}|[%{$])`)
)

// In returns the commands in a text about a table.
func In(text, table string) []string {
	var commands []string
	for _, at := range start.FindAllStringSubmatchIndex(text, -1) {
		words := []string{text[at[2]:at[3]]}
		rest := text[at[3]:]
		for next := word.FindStringSubmatch(rest); next != nil; next = word.FindStringSubmatch(rest) {
			bare := strings.TrimRight(next[1], ".:")
			if !belongs(words, bare, table) {
				break
			}
			words = append(words, bare)
			if bare != next[1] {
				break
			}
			rest = rest[len(next[0]):]
		}
		if len(words) > 1 {
			commands = append(commands, strings.Join(words, " "))
		}
	}
	return commands
}

func belongs(before []string, word, table string) bool {
	wantsSubcommand := (len(before) == 1 && before[0] != "curl") || before[len(before)-1] == "freshness"
	if wantsSubcommand && subcommand.MatchString(word) {
		return word != "is" // the program is the subject of a sentence
	}
	return word == table || argument.MatchString(word)
}

// forAllTables matches the commands that are whole without a table.
var forAllTables = regexp.MustCompile(`^pinot-remediator (status|history|hold|release|heal --all)\b|^curl \S*/(liveinstances|LIVEINSTANCES'|cluster/info)$`)

// Lacking returns the commands in a text that need one of the tables, and name none.
func Lacking(text string, tables ...string) []string {
	var lacking []string
	for i, command := range In(text, tables[0]) {
		names := func(table string) bool { return strings.Contains(In(text, table)[i], table) }
		if !forAllTables.MatchString(command) && !slices.ContainsFunc(tables, names) {
			lacking = append(lacking, command)
		}
	}
	return lacking
}
