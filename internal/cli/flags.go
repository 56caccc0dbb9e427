package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kingpin/v2"
)

var switchWords = map[string]bool{
	"true": true, "yes": true, "on": true, "1": true,
	"false": false, "no": false, "off": false, "0": false,
}

// A scope has the flags and the commands that may come next on a command line.
type scope struct {
	flags    map[string]*kingpin.FlagModel // by each way to write one
	commands []*kingpin.CmdModel
}

func (s *scope) enter(flags []*kingpin.FlagModel, commands []*kingpin.CmdModel) {
	s.commands = commands
	for _, flag := range flags {
		s.flags["--"+flag.Name] = flag
		if flag.IsBoolFlag() {
			s.flags["--no-"+flag.Name] = flag
		}
		if flag.IsBoolFlag() && flag.Short != 0 {
			s.flags["-"+string(flag.Short)] = flag
		}
	}
}

// respell writes the arguments as kingpin needs them. It would take --flag=false for --flag, followed by the argument "false".
func (a *App) respell(args []string) ([]string, error) {
	model := a.Model()
	known := scope{flags: map[string]*kingpin.FlagModel{}}
	known.enter(model.Flags, model.Commands)
	var respelled, files []string
	for len(args) > 0 && args[0] != "--" {
		word := args[0]
		args = args[1:]
		name, _, hasValue := strings.Cut(word, "=")
		flag := known.flags[name]
		var err error
		switch {
		case slices.Contains(files, word):
			err = fmt.Errorf("%s is given twice", word)
		case strings.HasPrefix(word, "@"): // a file of arguments, which kingpin would read too late for this
			lines, err := kingpin.ExpandArgsFromFile(word[1:])
			if err != nil {
				return nil, err
			}
			files = append(files, word)
			args = append(lines, args...)
			continue
		case flag == nil:
			known.follow(word)
		case !flag.IsBoolFlag():
			if !hasValue && len(args) > 0 && !strings.HasPrefix(args[0], "-") {
				word += "=" + args[0] // or kingpin would read a value such as @alice as the name of a file
				args = args[1:]
			}
		case hasValue:
			word, err = respellSwitch(flag, word)
		case len(args) > 0 && isSwitchWord(args[0]):
			err = fmt.Errorf("%s takes its value after an equals sign: write %s=%s", name, name, args[0])
		}
		if err != nil {
			return nil, err
		}
		respelled = append(respelled, word)
	}
	return append(respelled, args...), nil
}

// follow enters the command that a word names, if it names one.
func (s *scope) follow(word string) {
	if i := slices.IndexFunc(s.commands, func(c *kingpin.CmdModel) bool { return c.Name == word }); i >= 0 {
		s.enter(s.commands[i].Flags, s.commands[i].Commands)
	}
}

// A digit after a switch may be a gap's number.
func isSwitchWord(word string) bool {
	_, isKnown := switchWords[strings.ToLower(word)]
	return isKnown && word != "0" && word != "1"
}

// respellSwitch turns a boolean flag that has a value into --flag or --no-flag.
func respellSwitch(flag *kingpin.FlagModel, word string) (string, error) {
	name, text, _ := strings.Cut(word, "=")
	on, off := "--"+flag.Name, "--no-"+flag.Name
	value, isKnown := switchWords[strings.ToLower(strings.TrimSpace(text))]
	isNegated := name == off
	isOnByDefault := slices.Contains(flag.Default, "true")
	switch {
	case !isKnown:
		return "", fmt.Errorf("%s takes true or false, not %q", name, text)
	case isNegated && !value && !isOnByDefault: // it could mean on, or the default
		return "", fmt.Errorf("%s can be read in two ways: write %s=true or %s=false", word, on, on)
	case value == isNegated:
		return off, nil
	}
	return on, nil
}
