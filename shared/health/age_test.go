package health

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A replicaStory is one replica, looked at every 15 s.
type replicaStory struct {
	history History
	now     time.Time
}

// A scene is what a look finds of that replica.
type scene struct {
	sequence int
	external pinot.State
	dead     bool // its consumer is reported, and has died
	down     bool
}

func (s *replicaStory) watch(d time.Duration, at scene) (last Finding) {
	const server = "Server_a"
	name := fmt.Sprintf("orders__0__%d__20260101T0000Z", at.sequence)
	view := func(state pinot.State) pinot.View {
		return pinot.View{Newest: map[int]pinot.Segment{0: {Name: name, Sequence: at.sequence, Replicas: map[string]pinot.State{server: state}}}}
	}
	for end := s.now.Add(d); s.now.Before(end); {
		s.now = s.now.Add(15 * time.Second)
		o := Observation{
			Time:     s.now,
			Config:   pinot.TableConfig{Streams: []pinot.Stream{{Type: "kafka"}}},
			Ideal:    view(pinot.Consuming),
			External: view(at.external),
			Servers:  map[string]ServerState{server: {Down: at.down}},
		}
		if at.dead {
			o.Consumers.List = []pinot.Consumer{{Segment: name, Sequence: at.sequence, Server: server, Dead: true, Offset: "5"}}
		}
		last = s.history.Judge(&o, DefaultLimits()).Finding
	}
	return last
}

func TestACauseIsNoOlderThanItsSegment(t *testing.T) {
	const poll = 15 * time.Second
	for name, c := range map[string]struct {
		before, after scene
		want          Cause
		lasted        time.Duration
		evidence      string
	}{
		"not started after a dead thread": {before: scene{dead: true}, after: scene{sequence: 1}, want: ConsumerNotStarted, lasted: poll},
		"not started after an ERROR":      {before: scene{external: pinot.Error}, after: scene{sequence: 1}, want: ConsumerNotStarted, lasted: poll},
		"dead again":                      {before: scene{dead: true}, after: scene{sequence: 1, dead: true}, want: ConsumerDead, lasted: poll},
		"not started after an outage":     {before: scene{down: true}, want: ConsumerNotStarted, lasted: poll},
		"another cause in one segment":    {before: scene{dead: true}, want: ConsumerNotStarted, lasted: 9 * poll},
		"a server that stays down":        {before: scene{down: true}, after: scene{sequence: 1, down: true}, want: ServerDown, lasted: 9 * poll},
		"a server that starts nothing":    {after: scene{sequence: 1}, want: ConsumerNotStarted, lasted: 9 * poll, evidence: "nor any segment since orders__0__0__"},
	} {
		t.Run(name, func(t *testing.T) {
			s := replicaStory{now: time.Unix(1e9, 0)}
			s.watch(8*poll, c.before)
			f := s.watch(2*poll, c.after)
			if f.Cause != c.want || f.For != c.lasted || !strings.Contains(f.Evidence, c.evidence) {
				t.Errorf("want %s for %s, have %+v", c.want, c.lasted, f)
			}
		})
	}
}

func TestOnlyTheSameCauseStaysConfirmedInANewSegment(t *testing.T) {
	for after, want := range map[scene]Status{{sequence: 1, dead: true}: StalledCommit, {sequence: 1}: Healthy} {
		s := replicaStory{now: time.Unix(1e9, 0)}
		s.watch(time.Minute, scene{dead: true})
		if f := s.watch(time.Second, after); f.Status != want {
			t.Errorf("%+v: want %s, have %+v", after, want, f)
		}
	}
}
