package page

import (
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

const (
	// heartbeatPatience is that of PinotGuardImpaired.
	heartbeatPatience = 10 * time.Minute
	// The controller is asked every few seconds, so an answer of this age means that the next question hangs.
	pinotPatience = 2 * time.Minute
)

// A standing is how the remediator itself stands: its gates and brakes, and what it can see.
type standing struct {
	status.Status
	frame     frame
	started   time.Time
	heartbeat time.Time
}

func (s Site) standing(f frame) standing {
	now := standing{Status: s.Status(), frame: f, started: s.Started, heartbeat: s.Heartbeat()}
	now.Pinot.Reachable = now.Pinot.Reachable && f.Now.Sub(now.Pinot.Answered) < pinotPatience
	return now
}

// A light is one part of the standing, in a few words.
type light struct {
	Name string
	tag
}

func (s standing) lights() []light {
	return []light{
		{"Repairs", s.repairsTag()},
		{"Holds", s.holdsTag()},
		{"Storm brake", s.stormTag()},
		{"Pinot", s.pinotTag()},
		{"Alertmanager", s.heartbeatTag()},
	}
}

// repairsTag is green only if nothing keeps a repair from starting.
func (s standing) repairsTag() tag {
	blocks := s.Blocks(config.Tables{})
	if i := slices.IndexFunc(blocks, func(b status.Block) bool { return b.Whole }); i >= 0 {
		return tagOf(blocks[i].Kind)
	}
	switch {
	case !s.Pinot.Reachable: // it has yet to be asked
		return tagOf(status.PinotSilent)
	case len(blocks) == 0:
		return tag{good, "live"}
	case blocks[0].Kind == status.RestartsStopped:
		return tag{warn, "live without restarts"}
	}
	return tag{warn, "live for some tables"}
}

func tagOf(kind status.BlockKind) tag {
	switch kind {
	case status.GatesClosed, status.ConfigDryRun:
		return tag{warn, "dry run"}
	case status.Held:
		return tag{warn, "on hold"}
	case status.StormOn:
		return tag{bad, "braked"}
	case status.PinotSilent:
		return tag{warn, "waiting for Pinot"}
	}
	return tag{bad, "stopped"}
}

func (s standing) holdsTag() tag {
	switch {
	case s.Hold != nil:
		return tag{warn, "all tables"}
	case len(s.Holds) > 0:
		return tag{warn, number(len(s.Holds))}
	}
	return tag{plain, "none"}
}

func (s standing) stormTag() tag {
	switch s.Storm.Phase {
	case policy.StormOn:
		return tag{bad, "on"}
	case policy.StormProbing, policy.StormWidening:
		return tag{warn, "lifting"}
	}
	return tag{plain, "off"}
}

func (s standing) pinotIsDown() bool { return !s.Pinot.Checked.IsZero() && !s.Pinot.Reachable }

func (s standing) pinotTag() tag {
	switch {
	case s.pinotIsDown():
		return tag{bad, "no answer"}
	case !s.Pinot.Reachable:
		return tag{warn, "no answer yet"}
	case s.Pinot.Failure != "":
		return tag{warn, "answers in part"}
	case s.Pinot.Tables == 0:
		return tag{warn, "no tables"}
	}
	return tag{good, counted(s.Pinot.Tables, "table", "tables")}
}

// silence is how long no heartbeat has come.
func (s standing) silence() time.Duration {
	if s.heartbeat.IsZero() {
		return s.frame.Now.Sub(s.started)
	}
	return s.frame.Now.Sub(s.heartbeat)
}

func (s standing) heartbeatTag() tag {
	switch {
	case s.silence() > heartbeatPatience:
		return tag{bad, "silent"}
	case s.heartbeat.IsZero():
		return tag{warn, "not heard yet"}
	}
	return tag{good, "heard " + span(s.silence()) + " ago"}
}

// seesAll reports whether a stall would have reached us, so that having no incident means something.
func (s standing) seesAll() bool { return s.pinotTag().Tone == good && s.heartbeatTag().Tone == good }
