package page

import (
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/headline"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// A standing is how the remediator itself stands: its gates and brakes, and what it can see.
type standing struct {
	headline.Report
	frame frame
}

func (s Site) standing(f frame) standing { return standing{Report: s.Report(), frame: f} }

// A light is one part of the standing, in a few words.
type light struct {
	Name string
	tag
}

// lights are green only beside an all-clear. A green "Pinot" would else stand beside a dead server.
func (s standing) lights() []light {
	lights := []light{
		{"Repairs", s.repairsTag()},
		{"Holds", s.holdsTag()},
		{"Storm brake", s.stormTag()},
		{"Pinot", s.pinotTag()},
		{"Alertmanager", s.heartbeatTag()},
		{"Exporter", s.exporterTag()},
	}
	for i, l := range lights {
		if l.Tone == good && s.Headline.State != headline.AllClear {
			lights[i].Tone = plain
		}
	}
	return lights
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

func (s standing) pinotTag() tag {
	switch {
	case s.Pinot.IsSilent():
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

func (s standing) heartbeatTag() tag {
	if s.Heartbeat.Last.IsZero() {
		return tag{warn, "not heard yet"}
	}
	heard := "heard " + span(s.frame.Now.Sub(s.Heartbeat.Last)) + " ago"
	if _, isInDoubt := s.Headline.Doubt(headline.Heartbeat); isInDoubt {
		return tag{warn, heard}
	}
	return tag{good, heard}
}

// exporterTag goes by the heartbeat, which is the only word of the exporter that comes here.
func (s standing) exporterTag() tag {
	_, isBlind := s.Headline.Doubt(headline.ExporterBlind)
	_, isUnheard := s.Headline.Doubt(headline.Heartbeat)
	watched := s.Heartbeat.Finding(headline.Watched).Count
	switch {
	case isBlind:
		return tag{bad, "down or blind"}
	case isUnheard, watched == 0:
		return tag{warn, "unknown"}
	}
	return tag{good, counted(watched, "table", "tables")}
}
