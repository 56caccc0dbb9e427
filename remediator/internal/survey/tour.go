package survey

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/inspect"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// mostLooks at one table take a whole window, with the one that began its watch.
const mostLooks = 4

// A tour is a visit to the tables on a server.
type tour struct {
	env       *env.Env
	inspector *inspect.Inspector
	layout    facts.Layout
	// own is the case of the table that the restart is for. It is nil for a restart that a person makes.
	own *policy.Case
	// conclude takes the last look at each table, one at a time. An error ends the tour.
	conclude func(policy.Neighbour) error

	// mu guards the rest, as several tables are visited at a time.
	mu      sync.Mutex
	watches map[pinot.TypedTable]*observe.Watch
	// passed has the last look at each table that stood in nobody's way.
	passed map[pinot.TypedTable]policy.Neighbour
	// hasObjection means that some table's has stood, so that no other is worth waiting out.
	hasObjection bool
}

func (s *Surveyor) newTour(layout facts.Layout, own *policy.Case, conclude func(policy.Neighbour) error) *tour {
	return &tour{
		env: s.env, inspector: s.inspector, layout: layout, own: own, conclude: conclude,
		watches: map[pinot.TypedTable]*observe.Watch{}, passed: map[pinot.TypedTable]policy.Neighbour{},
	}
}

// visit looks at each table twice, as one look cannot tell a consumer that moves from one that does not.
func (t *tour) visit(ctx context.Context, tables []pinot.TypedTable) error {
	if len(tables) == 0 {
		return nil
	}
	if err := observe.EachTable(ctx, tables, t.startWatching); err != nil {
		return err
	}
	if !t.pause(ctx) {
		return ctx.Err()
	}
	return observe.EachTable(ctx, tables, t.judge)
}

// confirm ends a tour. That of a full server takes minutes, in which a peer on one of its first tables may have stopped.
func (t *tour) confirm(ctx context.Context) error {
	if t.isDecided() {
		return nil
	}
	passed := maps.Clone(t.passed)
	return observe.EachTable(ctx, slices.Collect(maps.Keys(passed)), func(ctx context.Context, table pinot.TypedTable) error {
		n := passed[table]
		if len(n.Consumers.List) == 0 || n.InHand || time.Since(n.Time) < observe.Recent { // a repair looks at its own table again
			return nil
		}
		if isInDoubt, err := judgeConsumers(ctx, t.env.Client(), table.Name, n.DoubtsPeers); err == nil && !isInDoubt {
			return nil
		}
		return t.judge(ctx, table)
	})
}

func (t *tour) pause(ctx context.Context) bool { return sleep.For(ctx, t.env.LookInterval()) }

func (t *tour) startWatching(ctx context.Context, table pinot.TypedTable) error {
	if table.Type != pinot.RealtimeTable {
		return nil
	}
	watch := t.inspector.Cluster.Watch(table.Name)
	watch.Look(ctx) // only for the offsets
	watch.Thorough = true
	t.mu.Lock()
	defer t.mu.Unlock()
	t.watches[table] = watch
	return nil
}

func (t *tour) newNeighbour(table pinot.TypedTable) policy.Neighbour {
	n := policy.Neighbour{Table: table, Server: t.layout.Server, Share: t.layout.Shares[table]}
	if t.own != nil {
		n.For = t.own.Table
		n.ForIsLive = t.env.IsLive(n.For)
		n.InHand = table == pinot.TypedTable{Name: n.For, Type: pinot.RealtimeTable}
		n.Asked = t.own.Request
	}
	return n
}

// judge gives a table a whole window to show that what stands in the way is no routine commit.
func (t *tour) judge(ctx context.Context, table pinot.TypedTable) error {
	watch := t.watches[table] // nothing writes the map any more
	n := t.newNeighbour(table)
	for looks := 1; ; looks++ {
		n.Case = t.env.NewCase(facts.Unread(table.Name, time.Now()))
		switch {
		case n.InHand && looks == 1: // its look has the history of a whole window
			n.Look = t.own.Look
		case watch != nil: // an offline table has none
			n.Look = watch.Look(ctx)
		}
		if n.Gone {
			return nil
		}
		n.Look = n.WithUnqueried((t.own != nil && t.own.Unqueried) || n.Hangs(n.Server))
		n.Look = t.inspector.Cluster.Examine(ctx, n.Look, n.ToExamine())
		refusal := n.Objection().Refusal
		mayPass := refusal != "" && (refusal.MayBeFleeting() || n.Verdict.IsCommittingOn(n.Server))
		if !mayPass || looks == mostLooks || t.isDecided() || !t.pause(ctx) {
			return t.finish(n, refusal != "")
		}
		if share, err := t.env.Client().ShareOf(ctx, table, n.Server); err == nil { // otherwise the last one stands
			n.Share = share
		}
	}
}

func (t *tour) isDecided() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.hasObjection
}

func (t *tour) finish(n policy.Neighbour, objects bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hasObjection = t.hasObjection || objects
	if !objects {
		t.passed[n.Table] = n
	}
	return t.conclude(n)
}
