package config

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

var (
	// A comma that is escaped, or inside brackets of any kind, ends no part.
	patternPart  = regexp.MustCompile(`(?:\\.|\[[^\]]*\]|\{[^}]*\}|\([^)]*\)|[^,])+`)
	listenerName = regexp.MustCompile(`^\^?\w+://`)
	plainAddress = regexp.MustCompile(`^\w[\w-]*(\.\w[\w-]*)*(:\d+)?$`)
	placeholder  = regexp.MustCompile(`\\\$|\[\$\]|\$\{`)
)

// strangers are hosts that nobody means. A pattern that fits one of them names no cluster.
var strangers = []string{
	"stranger", "stranger.example", "a.stranger.com", "a.stranger.net", "a.stranger.org", "a.stranger.io",
	"a-kafka-0.stranger.example", "203.0.113.77",
}

// strangersDomains are those under which anyone can have a host, with any name before them.
var strangersDomains = []string{".stranger.example", ".stranger.com", ".stranger.net", ".stranger.org", ".stranger.io", ".stranger.amazonaws.com"}

const hostCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

// addresses returns what the pattern says of single addresses, or nil if it names none.
// A pattern may be written as the list is, with commas, and each part then stands for an address.
// For a login, a part that leaves its host's domain open names none.
func (p Pattern) addresses(forLogin bool) *regexp.Regexp {
	parts := patternPart.FindAllString(p.expression, -1)
	if slices.ContainsFunc(parts, isNoExpression) {
		parts = []string{p.expression}
	}
	var named []string
	for _, part := range parts {
		part = listenerName.ReplaceAllString(strings.TrimSpace(part), "")
		if plainAddress.MatchString(part) {
			part = regexp.QuoteMeta(part) // or kafka.corp.com would fit kafka-corp.com, which anyone can register
		}
		if namesHosts(part, forLogin) {
			named = append(named, "(?:"+part+")")
		}
	}
	re, err := regexp.Compile("^(?:" + strings.Join(named, "|") + ")$")
	if err != nil || len(named) == 0 {
		return nil
	}
	return re
}

func isNoExpression(text string) bool {
	_, err := regexp.Compile(text)
	return err != nil
}

func namesHosts(expression string, forLogin bool) bool {
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil || expression == "" || placeholder.MatchString(expression) {
		return false
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return false
	}
	fits := func(host string) bool { return fitsWithSomePort(program, host) }
	leavesDomainOpen := slices.ContainsFunc(strangersDomains, fits)
	return !slices.ContainsFunc(strangers, fits) && (!forLogin || !leavesDomainOpen)
}

// fitsWithSomePort walks an expression's program over the host and a colon, and then over any digits.
// A host that starts with a dot may have any name before it.
func fitsWithSomePort(program *syntax.Prog, host string) bool {
	type place struct {
		instruction uint32
		read        int
	}
	text := host + ":"
	seen := map[place]bool{}
	var fits func(at place) bool
	fits = func(at place) bool {
		if seen[at] {
			return false
		}
		seen[at] = true
		instruction := program.Inst[at.instruction]
		next := place{instruction.Out, at.read}
		switch instruction.Op {
		case syntax.InstMatch:
			return at.read == len(text)
		case syntax.InstFail:
			return false
		case syntax.InstAlt, syntax.InstAltMatch:
			return fits(next) || fits(place{instruction.Arg, at.read})
		case syntax.InstCapture, syntax.InstEmptyWidth, syntax.InstNop:
			return fits(next)
		}
		if at.read == len(text) {
			return strings.ContainsFunc("0123456789", instruction.MatchRune) && fits(next)
		}
		takesAName := at.read == 0 && text[0] == '.' && strings.ContainsFunc(hostCharacters, instruction.MatchRune)
		if takesAName && fits(next) {
			return true
		}
		next.read++
		return instruction.MatchRune(rune(text[at.read])) && fits(next)
	}
	return fits(place{instruction: uint32(program.Start)})
}

// fitsEveryList is true of a missing pattern, and of one such as .*.
func (p Pattern) fitsEveryList() bool {
	return p.re == nil || p.re.MatchString("stranger") && p.re.MatchString("${STRANGER},203.0.113.77:1")
}

// covers reports whether another pattern is the same, or is one address that this one fits.
func (p Pattern) covers(other Pattern) bool {
	address := strings.ReplaceAll(other.expression, `\.`, ".")
	return p.expression == other.expression || (plainAddress.MatchString(address) && p.re.MatchString(address))
}
