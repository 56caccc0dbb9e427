package policy

import "github.com/pinot-guard/pinot-guard/shared/pinot"

// KeptInDryRun says that the config keeps some tables in dry run, and how to end that.
func KeptInDryRun(tables string) string {
	return "The config keeps " + tables + " in dry run. Set dry_run: false there to allow repairs."
}

// A table in dry run still gets its plan. A reload can put it there between two steps of a repair.
func notKeptInDryRun(c Case, _ Action) Objection {
	if c.isLastCheck && c.Settings.DryRun {
		return RemedyNotAllowed.because("%s", KeptInDryRun(c.Table))
	}
	return none
}

func neighbourIsNotInDryRun(n Neighbour) Objection {
	if n.ForIsLive && n.Table.Type == pinot.RealtimeTable && n.Settings.DryRun {
		return OtherTableStopped.because("%s", KeptInDryRun(n.Table.Name))
	}
	return none
}
