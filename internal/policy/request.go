package policy

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/config"
)

// A Request is what a person asks of heal.
type Request struct {
	Partition *int          `json:"partition,omitempty"`
	Remedy    config.Remedy `json:"remedy,omitempty"`
	// AcceptLoss lets a cure go ahead that loses records, if none that loses nothing can.
	AcceptLoss bool `json:"accept_loss,omitempty"`
	// ServersRestarted is the person's word for restarts that Pinot cannot be asked about.
	ServersRestarted bool `json:"servers_restarted,omitempty"`
	// By is the person's name. With DespiteHold, the holds that this person had set when they Asked do not stop the repair.
	By          string    `json:"by,omitempty"`
	DespiteHold bool      `json:"despite_hold,omitempty"`
	Asked       time.Time `json:"-"`
	// Confirmed, once the person has seen the plan, has the only actions that may be taken.
	Confirmed []Action `json:"confirmed,omitempty"`
	// OneOfMany marks a table's part of heal --all. That restarts no server, or each table might restart the same one.
	OneOfMany bool `json:"-"`
}

func (r *Request) namesPartition() bool { return r != nil && r.Partition != nil }

func (r *Request) namesRemedy() bool { return r != nil && r.Remedy != "" }

func (r *Request) acceptsLoss() bool { return r != nil && r.AcceptLoss }

func (r *Request) isConfirmed() bool { return r != nil && r.Confirmed != nil }

func (r *Request) asksForRestart() bool { return r != nil && r.Remedy == config.RestartServer }

// isAttended reports whether a person sees this table's plan by itself, with its warnings.
func (r *Request) isAttended() bool { return r != nil && !r.OneOfMany }

// permits reports whether an action is in the plan that was confirmed, if one was.
// Once a reset has made one replica live, its commit takes the place of the resets of the others.
func (r *Request) permits(a Action) bool {
	keepsRows := a.Cause != "" && len(a.Losses) == 0 && (a.StandsDown() || a.Remedy == config.ForceCommit)
	isReplaced := func(confirmed Action) bool {
		return keepsRows && confirmed.Remedy == config.Reset && confirmed.Partition == a.Partition
	}
	return !r.isConfirmed() || slices.ContainsFunc(r.Confirmed, a.within) || slices.ContainsFunc(r.Confirmed, isReplaced)
}

func (r *Request) permitsCopy(remedy config.Remedy, segment string) bool {
	isForIt := func(a Action) bool { return a.Remedy == remedy && slices.Contains(a.CopyNames(), segment) }
	return !r.isConfirmed() || slices.ContainsFunc(r.Confirmed, isForIt)
}

// Symptom is what the request is about. A plain heal is about copies if its plan was.
func (r Request) Symptom() Symptom {
	if len(r.Confirmed) > 0 && len(r.Confirmed[0].Copies) > 0 {
		return Copies
	}
	return SymptomOf(r.Remedy)
}

// covers reports whether a request for a skip lets it be aimed at a partition.
func (r *Request) covers(partition int) bool {
	if r.namesPartition() && *r.Partition != partition {
		return false
	}
	isItsSkip := func(a Action) bool { return a.Remedy == config.Skip && a.aims(partition) }
	return !r.isConfirmed() || slices.ContainsFunc(r.Confirmed, isItsSkip)
}

// Waives reports whether a request goes past a hold. A skip never does, as its gap could not be copied.
func (r *Request) Waives(h Hold) bool {
	if r == nil || !r.DespiteHold || r.Symptom() == Lag {
		return false
	}
	return h.Owner != "" && h.Owner == r.By && !h.Since.After(r.Asked)
}
