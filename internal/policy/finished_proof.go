package policy

import (
	"slices"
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
		// To load a failed replica needs no peer, so one that is down does not hold up that proof.
		onlyLoads := a.Remedy == config.Reload && !faulty.IsShort
		hasAnswered := s.WasCompared() || (onlyLoads && s.Unseen == 0 && s.Most() > 0)
		switch {
		case len(unloaded) > 0:
			return Progress{Text: s.Name + " is not loaded on " + strings.Join(unloaded, " and ")}
		case a.Remedy == config.Upload && s.OnlyOnServers:
			return Progress{Text: "the deep store still has no copy of " + s.Name}
		case s.Rows > 0 && !hasAnswered:
			return Progress{Text: "not every replica of " + s.Name + " has answered"}
		case isShort, s.ValuesDiffer() && !table.Config.CompactsAtCommit:
			return Progress{Text: "a replica of " + s.Name + " does not hold the committed rows"}
		}
	}
	if len(segments) == 0 {
		return Progress{Healed: true, Text: "nothing is left to prove, as " + a.copiesInWords() + " has been deleted"}
	}
	a.Copies = where(a.Copies, func(f FaultyCopy) bool { return slices.ContainsFunc(segments, named(f.Segment)) })
	proof := "every replica of " + a.copiesInWords() + " holds the committed rows"
	if a.Remedy == config.Upload {
		proof = "Pinot has an address in the deep store for each, and " + proof
	}
	return Progress{Healed: true, Text: proof}
}
