package page

import (
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
)

const (
	// heartbeatPatience is that of PinotGuardImpaired.
	heartbeatPatience = 10 * time.Minute
	// The controller is asked every few seconds, so an answer of this age means that the next question hangs.
	pinotPatience = 2 * time.Minute
)

// A standing is how the remediator itself stands: its gates and brakes, and what it can see.
type standing struct {
	engine.Status
	frame     frame
	started   time.Time
	heartbeat time.Time
}

func (s Site) standing(f frame) standing {
	return standing{Status: s.Engine.Status(), frame: f, started: s.Started, heartbeat: s.Heartbeat()}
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
	switch {
	case !s.Live, s.Pinot.Tables > 0 && len(s.DryRunTables) == s.Pinot.Tables:
		return tag{warn, "dry run"}
	case !s.JournalWritable:
		return tag{bad, "stopped"}
	case s.Hold != nil:
		return tag{warn, "on hold"}
	case s.Storm.Phase == policy.StormOn:
		return tag{bad, "braked"}
	case !s.seesPinot():
		return tag{warn, "waiting for Pinot"}
	case len(s.Holds)+len(s.Shortfalls)+len(s.DryRunTables) > 0:
		return tag{warn, "live for some tables"}
	case s.RestartsStopped != nil:
		return tag{warn, "live without restarts"}
	}
	return tag{good, "live"}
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

func (s standing) seesPinot() bool {
	return s.Pinot.Reachable && s.frame.Now.Sub(s.Pinot.Answered) < pinotPatience
}

func (s standing) pinotIsDown() bool { return !s.Pinot.Checked.IsZero() && !s.seesPinot() }

func (s standing) pinotTag() tag {
	switch {
	case s.pinotIsDown():
		return tag{bad, "no answer"}
	case !s.seesPinot():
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
