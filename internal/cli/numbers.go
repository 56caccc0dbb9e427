package cli

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/alecthomas/kingpin/v2"
)

// A commandLevel is the program, or one of its commands.
type commandLevel interface {
	GetFlag(name string) *kingpin.FlagClause
	GetArg(name string) *kingpin.ArgClause
	GetCommand(name string) *kingpin.CmdClause
}

// checkNumbers has every flag and argument that is a number read it strictly, and name itself in its error.
// Kingpin by itself reads 1.5 as 1, and 010 as 8.
func (a *App) checkNumbers() {
	model := a.Model()
	checkNumbersOf(a.Application, model.Flags, model.Args, model.Commands)
}

func checkNumbersOf(level commandLevel, flags []*kingpin.FlagModel, args []*kingpin.ArgModel, commands []*kingpin.CmdModel) {
	for _, flag := range flags {
		level.GetFlag(flag.Name).SetValue(checked("--"+flag.Name, flag.Value))
	}
	for _, arg := range args {
		level.GetArg(arg.Name).SetValue(checked("<"+arg.Name+">", arg.Value))
	}
	for _, command := range commands {
		checkNumbersOf(level.GetCommand(command.Name), command.Flags, command.Args, command.Commands)
	}
}

// checked returns a value that is no number as it is.
func checked(name string, original kingpin.Value) kingpin.Value {
	getter, ok := original.(kingpin.Getter)
	if !ok {
		return original
	}
	var form string
	var read func(string) (string, bool)
	switch getter.Get().(type) {
	case int, int64:
		form, read = "a whole number in digits, such as 3 or 50000", wholeNumber
	case uint, uint64:
		form, read = "a whole number of 0 or more in digits, such as 3 or 1500", wholeNumber
	case float64:
		form, read = "a number in digits, such as 50 or 2.5", finiteNumber
	default:
		return original
	}
	return value{set: func(text string) error {
		digits, isNumber := read(strings.TrimSpace(text))
		if !isNumber || original.Set(digits) != nil {
			return fmt.Errorf("%s takes %s, not %q", name, form, text)
		}
		return nil
	}}
}

func wholeNumber(text string) (digits string, ok bool) {
	isFromHelm := strings.Contains(text, "e+") // it writes a million as 1e+06
	if number, err := strconv.ParseFloat(text, 64); err == nil && isFromHelm {
		text = strconv.FormatFloat(number, 'f', -1, 64)
	}
	number, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
	return strconv.FormatInt(number, 10), err == nil
}

func finiteNumber(text string) (digits string, ok bool) {
	number, err := strconv.ParseFloat(text, 64)
	return text, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}
