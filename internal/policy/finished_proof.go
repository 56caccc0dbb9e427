package policy

import (
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/copies"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// CopiesAreWhole takes the segments of a reload or an upload, as they have been read again. One that has been deleted needs no proof.
func CopiesAreWhole(table copies.Table, a Action, segments []copies.Segment) Progress {
	for _, s := range segments {
		faulty, _ := find(a.Copies, func(f FaultyCopy) bool { return f.Segment == s.Name })
		unloaded := where(faulty.FailedOn, func(server string) bool { return s.Ideal[server] == pinot.Online && s.External[server] != pinot.Online })
		isShort := s.CanBeAsked() && s.Fewest() < min(s.Rows, faulty.Rows) && !table.Config.CompactsAtCommit
		switch {
		case len(unloaded) > 0:
			return Progress{Text: s.Name + " is not loaded on " + strings.Join(unloaded, " and ")}
		case a.Remedy == config.Upload && s.OnlyOnServers:
			return Progress{Text: "the deep store still has no copy of " + s.Name}
		case s.Rows > 0 && !s.WasCompared():
			return Progress{Text: "not every replica of " + s.Name + " has answered"}
		case isShort, s.ValuesDiffer() && !table.Config.CompactsAtCommit:
			return Progress{Text: "a replica of " + s.Name + " does not hold the committed rows"}
		}
	}
	proof := "every replica of " + a.copiesInWords() + " holds the committed rows"
	if a.Remedy == config.Upload {
		proof = "Pinot has an address in the deep store for each, and " + proof
	}
	return Progress{Healed: true, Text: proof}
}
