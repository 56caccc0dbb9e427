package poll

import (
	"context"
	"maps"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A table in doubt costs about seven requests. When many are in doubt, the cap would go to reading the same faults again, and a new
// one would wait. So the polls then read a table's details only when its reports have changed, or when its turn has come.
// About this many tables have their turn in each round.
const crowd = 10

// keptDetails are what the last full look read, and the reports that went with them.
type keptDetails struct {
	isValid    bool
	unreported []pinot.Replica
	doubts     []doubt
	reuses     int

	external     pinot.View
	servers      []string
	jobs         pinot.Jobs
	pausedTopics map[int]bool
}

type doubt struct {
	partition int
	segment   string
}

func named(ideal pinot.View, partitions []int) (doubts []doubt) {
	for _, id := range slices.Sorted(slices.Values(partitions)) {
		doubts = append(doubts, doubt{id, ideal.Newest[id].Name})
	}
	return doubts
}

// keepDetails ends a look that has read all that it needed.
func (w *watch) keepDetails(r *observe.Reading, reports []pinot.Consumer, away map[string]bool) {
	l := r.Look
	// A silent server's replicas can change without a sign in the reports.
	isBlind := l.IsJudgedByRows() || l.Rows != nil || l.RowsFailure != ""
	if isBlind || l.FailedRead != nil || l.Pause.Active || l.Pause.Disabled || len(l.Ideal.Newest) == 0 {
		w.kept = keptDetails{}
		return
	}
	for server, state := range l.Servers {
		away[server] = away[server] || state.Down
	}
	w.kept = keptDetails{
		isValid:      true,
		unreported:   observe.Unreported(l.Ideal.Newest, reports, away),
		doubts:       named(l.Ideal, r.OwnDoubts(away)),
		external:     l.External,
		servers:      slices.Collect(maps.Keys(l.Servers)),
		jobs:         l.Jobs,
		pausedTopics: l.PausedTopics,
	}
}

// reuseDetails gives a look the kept details, if they still fit.
func (w *watch) reuseDetails(ctx context.Context, l *facts.Look, own []int) bool {
	if len(own) == 0 {
		w.kept = keptDetails{isValid: true}
		return true
	}
	hasTurn := w.kept.reuses >= int(w.poller.inDoubt.Load())/crowd
	if hasTurn || !slices.Equal(named(l.Ideal, own), w.kept.doubts) {
		return false
	}
	states, err := w.poller.cluster.ServerStates(ctx, slices.AppendSeq(slices.Clone(w.kept.servers), maps.Keys(l.Servers)), w.shareServersFor())
	if err != nil {
		return false
	}
	w.kept.reuses++
	l.Servers = states
	l.Segments = w.Segments()
	l.Jobs = w.kept.jobs
	l.PausedTopics = w.kept.pausedTopics
	if l.Unasked == "" {
		l.External = w.kept.external
	}
	return true
}
