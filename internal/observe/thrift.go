package observe

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A table in doubt costs about seven requests. When many are in doubt, the cap would go to reading the same faults again, and a new
// one would wait. So the polls then read a table's details only when its reports have changed, or when its turn has come.
// About this many tables have their turn in each round.
const crowd = 10

// keptDetails are what the last full look read, and the reports that went with them.
type keptDetails struct {
	isValid    bool
	unreported []replica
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

// Poll is Watch for a table that is one of many, and is followed until Stop. Its looks spare Pinot where they can.
func (c *Cluster) Poll(table string) *Watch {
	return &Watch{cluster: c, table: table, isPoll: true}
}

// Stop ends a Poll.
func (w *Watch) Stop() { w.setInDoubt(false) }

func (w *Watch) setInDoubt(inDoubt bool) {
	switch {
	case !w.isPoll || inDoubt == w.inDoubt:
	case inDoubt:
		w.cluster.inDoubt.Add(1)
	default:
		w.cluster.inDoubt.Add(-1)
	}
	w.inDoubt = inDoubt
}

func (w *Watch) isCrowded() bool { return w.isPoll && w.cluster.inDoubt.Load() >= crowd }

// awayServers returns the servers whose silence is explained once for all tables, and gives the look their states.
func (w *Watch) awayServers(ctx context.Context, client *pinot.Client, l *facts.Look, reports []pinot.Consumer) map[string]bool {
	away := map[string]bool{}
	for _, server := range l.Hung {
		away[server] = true
	}
	absent := absentServers(w.ideal, reports)
	if len(absent) == 0 || !w.isCrowded() {
		return away
	}
	states, err := w.serverStates(ctx, client, absent)
	if err != nil {
		return away // the details are then read, and note the failure
	}
	l.Servers = states
	for server, state := range states {
		// A replica that a start does not bring up soon enough is a fault of its own, and needs the details.
		if state.Down || (state.Restarting && !w.hasOwnFault) {
			away[server] = true
		}
	}
	return away
}

// reportsFromView stands in for the consumers of a table that was not asked. It shows no offset and no dead thread.
func reportsFromView(external pinot.View, hung []string) (reports []pinot.Consumer) {
	for id, segment := range external.Newest {
		for server, state := range segment.Replicas {
			if state == pinot.Consuming && !slices.Contains(hung, server) {
				reports = append(reports, pinot.Consumer{Segment: segment.Name, Partition: id, Sequence: segment.Sequence, Server: server})
			}
		}
	}
	slices.SortFunc(reports, func(a, b pinot.Consumer) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Server, b.Server))
	})
	return reports
}

func named(ideal pinot.View, partitions []int) (doubts []doubt) {
	for _, id := range slices.Sorted(slices.Values(partitions)) {
		doubts = append(doubts, doubt{id, ideal.Newest[id].Name})
	}
	return doubts
}

// keepDetails ends a look that has read all that it needed.
func (w *Watch) keepDetails(l *facts.Look, reports []pinot.Consumer, away map[string]bool, limits health.Limits) {
	// A silent server's replicas can change without a sign in the reports.
	isBlind := isJudgedByRows(l.Config) || l.Rows != nil || l.RowsFailure != ""
	if !w.isPoll || isBlind || l.FailedRead != nil || l.Pause.Active || len(l.Ideal.Newest) == 0 {
		w.kept = keptDetails{}
		return
	}
	for server, state := range l.Servers {
		away[server] = away[server] || state.Down
	}
	w.kept = keptDetails{
		isValid:      true,
		unreported:   unreported(l.Ideal.Newest, reports, away),
		doubts:       named(l.Ideal, w.ownDoubts(l, away, limits)),
		external:     l.External,
		servers:      slices.Collect(maps.Keys(l.Servers)),
		jobs:         l.Jobs,
		pausedTopics: l.PausedTopics,
	}
}

// reuseDetails gives a look the kept details, if they still fit.
func (w *Watch) reuseDetails(ctx context.Context, client *pinot.Client, l *facts.Look, own []int) bool {
	if len(own) == 0 {
		w.kept = keptDetails{isValid: true}
		return true
	}
	hasTurn := w.kept.reuses >= int(w.cluster.inDoubt.Load())/crowd
	if hasTurn || !slices.Equal(named(l.Ideal, own), w.kept.doubts) {
		return false
	}
	states, err := w.serverStates(ctx, client, slices.AppendSeq(slices.Clone(w.kept.servers), maps.Keys(l.Servers)))
	if err != nil {
		return false
	}
	w.kept.reuses++
	l.Servers = states
	l.Segments = w.segments
	l.Jobs = w.kept.jobs
	l.PausedTopics = w.kept.pausedTopics
	if l.Unasked == "" {
		l.External = w.kept.external
	}
	return true
}

// ownDoubts leaves out the doubts that a server which is away accounts for, and those that come only from not having asked.
// Otherwise one server would cost a request for each of its partitions, of every table, at every poll.
func (w *Watch) ownDoubts(l *facts.Look, away map[string]bool, limits health.Limits) []int {
	o := l.Observation
	o.Ideal.Newest = maps.Clone(o.Ideal.Newest)
	for id, segment := range o.Ideal.Newest {
		external := o.External.Newest[id]
		segment.Replicas = maps.Clone(segment.Replicas)
		maps.DeleteFunc(segment.Replicas, func(server string, state pinot.State) bool {
			isOnlyUnasked := o.Unasked != "" && external.Name == segment.Name && external.Replicas[server] == pinot.Consuming
			return state == pinot.Consuming && (away[server] || o.Servers[server].Down || isOnlyUnasked)
		})
		o.Ideal.Newest[id] = segment
	}
	return w.history.Doubts(&o, limits)
}
