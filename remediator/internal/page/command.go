package page

import (
	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
)

// A step is a command that a person may run, and what for.
type step ledger.Step

// remediator writes a command that concerns no table.
func remediator(args ...string) string { return "pinot-remediator " + command.Join(args...) }

func (s standing) checkStep(table string) step {
	return step{"To see how the table is now", command.Check(table, s.Controllers[0])}
}
