package policy

import (
	"cmp"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/copies"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// This file has the cures for the copies of finished segments. None of them touches a consumer.

// A FaultyCopy is a finished segment that a reload or an upload is for.
type FaultyCopy struct {
	Segment string `json:"segment"`
	// Rows is what was committed. Every replica must hold that afterwards.
	Rows int64 `json:"rows"`
	// FailedOn has the servers that have it in ERROR. IsShort means that a replica which serves it lacks rows.
	FailedOn []string `json:"failed_on,omitempty"`
	IsShort  bool     `json:"short,omitempty"`
}

// A reload has replicas take the committed copy. A server whose download fails keeps what it had.
func reload() definition {
	return definition{
		reaches: noConsumer,
		calls: func(a Action, table, _ string) []pinot.Change {
			var calls []pinot.Change
			for _, faulty := range a.Copies {
				for _, server := range faulty.FailedOn { // a reload passes over a replica in ERROR
					calls = append(calls, pinot.ResetReplica(table, faulty.Segment, server))
				}
				if faulty.IsShort {
					calls = append(calls, pinot.DownloadSegment(table, faulty.Segment))
				}
			}
			return calls
		},
	}
}

// An upload gives the deep store the copy of a replica that Pinot picks, so all of them must be whole.
func upload() definition {
	return definition{
		reaches: noConsumer,
		guards: []guard{
			pinotCanUpload,
		},
		calls: func(a Action, table, _ string) []pinot.Change {
			return []pinot.Change{pinot.UploadSegments(table, a.CopyNames()...)}
		},
	}
}

func noConsumer(Case, Action, health.Partition) bool { return false }

// CopyNames returns the finished segments that the action is for.
func (a Action) CopyNames() []string {
	var names []string
	for _, faulty := range a.Copies {
		names = append(names, faulty.Segment)
	}
	return names
}

// The faults that each remedy cures. A segment is uploaded only once its replicas need no reload.
var (
	curedByReload = []account.Kind{account.CopiesDiffer, account.ReplicaFailed}
	curedByUpload = []account.Kind{account.NotInDeepStore}
)

// copyChoices has an action for each remedy, with all the segments that the guards allow. The objections to the others follow.
func (c Case) copyChoices() []Decision {
	if c.CopyReport == nil {
		return []Decision{{Objection: EvidenceIncomplete.because("The copies of the segments have not been read. Try again.")}}
	}
	var choices, refused []Decision
	for _, remedy := range []config.Remedy{config.Reload, config.Upload} {
		if left, hasFailed := c.uncuredCopy(remedy); hasFailed {
			failure := NoCureLeft.because("%s. Remove the cause, which the server's log gives, and run %s.", left.Evidence, command.Heal(c.Table))
			refused = slices.Insert(refused, 0, Decision{Objection: failure})
			continue
		}
		all := Action{Remedy: remedy, Cause: health.FaultyCopies}
		for _, one := range c.curesOfOneCopy(remedy) {
			if objection := c.guardObjection(one); objection != none {
				refused = append(refused, Decision{Objection: objection})
			} else if len(all.Copies) < copies.MostAtOnce {
				all.Partition = one.Partition
				all.Copies = append(all.Copies, one.Copies...)
			}
		}
		if len(all.Copies) > 0 {
			choices = append(choices, Decision{Action: &all})
		}
	}
	if len(choices)+len(refused) == 0 {
		return []Decision{{Objection: c.whyNoCopyCure()}}
	}
	return append(choices, refused...)
}

func (c Case) curesOfOneCopy(remedy config.Remedy) []Action {
	if c.Request.namesRemedy() && c.Request.Remedy != remedy {
		return nil
	}
	toReload := segmentsOf(c.CopyReport.Of(curedByReload...))
	segments := toReload
	if remedy == config.Upload {
		segments = where(segmentsOf(c.CopyReport.Of(curedByUpload...)), func(s copies.Segment) bool { return !slices.ContainsFunc(toReload, named(s.Name)) })
	}
	var actions []Action
	for _, s := range segments {
		isAsked := !c.Request.namesPartition() || *c.Request.Partition == s.Partition
		if isAsked && c.Request.permitsCopy(remedy, s.Name) {
			faulty := FaultyCopy{Segment: s.Name, Rows: s.Rows, FailedOn: s.ServersWith(pinot.Error), IsShort: s.RowsDiffer() && !c.Config.CompactsAtCommit}
			actions = append(actions, Action{Remedy: remedy, Cause: health.FaultyCopies, Partition: s.Partition, Copies: []FaultyCopy{faulty}})
		}
	}
	return actions
}

func named(name string) func(copies.Segment) bool {
	return func(s copies.Segment) bool { return s.Name == name }
}

func segmentsOf(faults []copies.Fault) []copies.Segment {
	var segments []copies.Segment
	for _, fault := range faults {
		segments = append(segments, fault.Segment)
	}
	return slices.CompactFunc(segments, func(a, b copies.Segment) bool { return a.Name == b.Name })
}

// copiesOf returns what is known of the segments that an action is for.
func (c Case) copiesOf(a Action) []copies.Segment {
	if len(a.Copies) == 0 {
		return nil
	}
	names := a.CopyNames()
	return segmentsOf(where(c.CopyReport.Faults, func(f copies.Fault) bool { return slices.Contains(names, f.Segment.Name) }))
}

// uncuredCopy returns a fault that a remedy has left in this attempt. What kept it from working would do so again.
func (c Case) uncuredCopy(remedy config.Remedy) (copies.Fault, bool) {
	for _, tried := range where(c.Tried, func(a Action) bool { return a.Remedy == remedy }) {
		isOfTried := func(f copies.Fault) bool { return slices.Contains(tried.CopyNames(), f.Segment.Name) }
		if fault, found := find(c.CopyReport.Of(curedBy(tried.Remedy)...), isOfTried); found {
			return fault, true
		}
	}
	return copies.Fault{}, false
}

func curedBy(remedy config.Remedy) []account.Kind {
	if remedy == config.Upload {
		return curedByUpload
	}
	return slices.Concat(curedByReload, []account.Kind{account.ReplicaMissing})
}

// whyNoCopyCure is none if every copy has been seen to be in order.
func (c Case) whyNoCopyCure() Objection {
	if len(c.CopyReport.Faults) == 0 && c.CopyReport.Err != nil {
		return EvidenceIncomplete.because("The copies of the segments could not be read: %v. Try again once they can be.", c.CopyReport.Err)
	}
	if len(c.CopyReport.Faults) == 0 {
		return none
	}
	fault := slices.MaxFunc(c.CopyReport.Faults, func(a, b copies.Fault) int { return cmp.Compare(a.Kind.Explain().Weight, b.Kind.Explain().Weight) })
	switch {
	case slices.Contains(curedByReload, fault.Kind), slices.Contains(curedByUpload, fault.Kind):
		return NotApplicable.because("%s, which is not part of this request. Run %s for that.", fault.Evidence, command.Heal(c.Table))
	case fault.Kind == account.CopiesNotCompared:
		return EvidenceIncomplete.because("The copies cannot be judged: %s. %s", fault.Evidence, fault.Kind.NextStep(c.Table, c.Controller))
	}
	return NoSafeCure.because("%s. %s", fault.Evidence, fault.Kind.NextStep(c.Table, c.Controller))
}

func (c Case) planOfCopies() []Action {
	var plan []Action
	for _, choice := range c.copyChoices() {
		if choice.Action != nil && c.brakeObjection(*choice.Action) == none {
			plan = append(plan, c.withCosts(*choice.Action))
		}
	}
	return plan
}
