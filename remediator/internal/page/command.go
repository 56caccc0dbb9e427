package page

import (
	"regexp"
	"strings"
)

// A step is a command that a person may run, and what for.
type step struct {
	Purpose string
	Command string
}

var plainWord = regexp.MustCompile(`^[\w.=:/-]+$`)

// remediator writes a command that can be pasted into a shell. A table's name may be anything that an alert or an address held.
func remediator(args ...string) string { return commandLine("pinot-remediator", args) }

func (s standing) checkStep(table string) step {
	args := []string{"check", table}
	if len(s.Controllers) > 0 {
		args = append(args, "--pinot.controller-url="+s.Controllers[0])
	}
	return step{"To see how the table is now", commandLine("pinot-exporter", args)}
}

func commandLine(program string, args []string) string {
	line := []string{program}
	for _, arg := range args {
		if !plainWord.MatchString(arg) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		line = append(line, arg)
	}
	return strings.Join(line, " ")
}
