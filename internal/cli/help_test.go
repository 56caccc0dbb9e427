package cli

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func newWithCommands(out io.Writer) *App {
	a := New("program", "", ":0", IO{Out: out, Err: io.Discard})
	a.Command("serve", "").Default()
	check := a.Command("check", "")
	check.Flag("window", "").String()
	check.Arg("table", "").String()
	return a
}

func TestAMistypedCommandIsNoVerdict(t *testing.T) {
	for args, mistyped := range map[string]bool{
		"chekc": true, "chekc orders --window=1s": true, "--log.level debug chekc": true,
		"check orders extra": false, "--no-such-flag": false, "check --window": false,
	} {
		_, err := newWithCommands(io.Discard).Parse(strings.Fields(args))
		exit, _ := errors.AsType[Exit](err)
		if err == nil || (exit.Code == 3) != mistyped || strings.Contains(err.Error(), "did you mean check?") != mistyped {
			t.Errorf("%s: exit code %d, %v", args, exit.Code, err)
		}
	}
}

func TestACommandsOwnFlagsComeFirstInItsHelp(t *testing.T) {
	var out strings.Builder
	_, _ = newWithCommands(&out).Parse([]string{"check", "--help"})
	own, _, found := strings.Cut(out.String(), "--pinot.controller-url")
	if !found || !strings.Contains(own, "--window") {
		t.Error(out.String())
	}
}
