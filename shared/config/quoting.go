package config

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
)

// A secret can end up anywhere in the file: in a key, if a comma or a colon is astray, or where a file's name belongs.
// So an error repeats the user's text only if it reads as a name.
var readsAsName = regexp.MustCompile(`^[a-z_./-]{1,64}$`)

const notShown = "(not shown, as it may be a secret)"

func quoted(text string) string {
	if readsAsName.MatchString(text) {
		return strconv.Quote(text)
	}
	return notShown
}

var quotation = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// withoutValue takes a value out of the error that it has caused, where it is in quotes or at the end.
// An error that offers another spelling has recognised the value, and stays as it is.
func withoutValue(err error, value string) error {
	text := err.Error()
	isHarmless := value == "" || readsAsName.MatchString(value) || offsetsPattern.MatchString(value)
	if isHarmless || strings.Contains(text, "did you mean") {
		return err
	}
	if wrong, ok := errors.AsType[*syntax.Error](err); ok {
		text = strings.ReplaceAll(text, ": `"+wrong.Expr+"`", "")
	}
	text = strings.TrimSuffix(text, ": "+value)
	text = strings.TrimSuffix(text, ", "+value)
	return errors.New(quotation.ReplaceAllLiteralString(text, "this value"))
}
