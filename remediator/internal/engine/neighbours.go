package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A round is one survey's visit to every table on its server.
type round struct {
	*Engine
	// own is the case of the table in hand, whose name is table.
	own   policy.Case
	table string

	// found guards survey and watches, as several tables are visited at a time.
	found   sync.Mutex
	survey  *policy.Survey
	watches map[pinot.TypedTable]*observe.Watch
}

// A harm ends a round.
type harm struct{ policy.Objection }

func (h harm) Error() string { return h.Detail }

// visitNeighbours completes a survey that has its layout, or notes the harm that the restart could do.
func (e *Engine) visitNeighbours(ctx context.Context, table string, c policy.Case, survey *policy.Survey) {
	survey.Stalled = map[string][]int{}
	r := &round{Engine: e, own: c, table: table, survey: survey, watches: map[pinot.TypedTable]*observe.Watch{}}
	var likelyToRefuse, others []pinot.TypedTable
	for _, neighbour := range slices.SortedFunc(maps.Keys(survey.Shares), pinot.TypedTable.Compare) {
		if len(survey.Shares[neighbour].Sole) > 0 {
			likelyToRefuse = append(likelyToRefuse, neighbour)
		} else {
			others = append(others, neighbour)
		}
	}
	err := r.visit(ctx, likelyToRefuse)
	if err == nil {
		err = r.visit(ctx, others)
	}
	if found, isHarm := errors.AsType[harm](err); isHarm {
		survey.Harm = found.Objection
	}
	survey.Complete = err == nil && ctx.Err() == nil
}

// visit looks at each table twice, as one look cannot tell a consumer that moves from one that does not.
func (r *round) visit(ctx context.Context, tables []pinot.TypedTable) error {
	if len(tables) == 0 {
		return nil
	}
	if err := observe.EachTable(ctx, tables, r.startWatching); err != nil {
		return err
	}
	if !r.pause(ctx) {
		return ctx.Err()
	}
	return observe.EachTable(ctx, tables, r.judge)
}

func (r *round) pause(ctx context.Context) bool { return sleep.For(ctx, r.Window/looksPerWindow) }

func (r *round) isOwn(table pinot.TypedTable) bool {
	return table == pinot.TypedTable{Name: r.table, Type: pinot.RealtimeTable}
}

func (r *round) startWatching(ctx context.Context, table pinot.TypedTable) error {
	if table.Type != pinot.RealtimeTable {
		return nil
	}
	watch := r.newWatch(table.Name)
	watch.Look(ctx)
	r.found.Lock()
	defer r.found.Unlock()
	r.watches[table] = watch
	return nil
}

// judge gives a table a whole window to show that what stands in the way is no routine commit.
func (r *round) judge(ctx context.Context, table pinot.TypedTable) error {
	r.found.Lock()
	watch := r.watches[table]
	n := policy.Neighbour{Table: table, Server: r.survey.Server, Share: r.survey.Shares[table], For: r.own.Table, InHand: r.isOwn(table), Asked: r.own.Request}
	r.found.Unlock()
	for looks := 1; ; looks++ {
		n.Case = policy.NewCase(facts.Unread(table.Name, time.Now()), r.world.Settings().For(table.Name), r.Window)
		switch {
		case n.InHand && looks == 1: // its look has the history of a whole window
			n.Look = r.own.Look
		case watch != nil: // an offline table has none
			n.Look = watch.Look(ctx)
		}
		if n.Gone {
			return nil
		}
		if table.Type == pinot.RealtimeTable && n.Settings.DryRun && r.IsLive(r.table) {
			return harm{policy.Objection{Refusal: policy.OtherTableStopped, Detail: "A restart of " + n.Server + " would touch every table there. " + KeptInDryRun(table.Name)}}
		}
		n.Look = n.WithUnqueried(r.own.Unqueried || n.Hangs(n.Server))
		n.Look = r.cluster.Examine(ctx, n.Look, n.ToExamine())
		objection := n.Objection()
		if objection.Refusal == "" {
			r.note(n)
			return nil
		}
		if !objection.Refusal.MayBeFleeting() || looks == looksPerWindow || !r.pause(ctx) {
			return harm{objection}
		}
		if share, err := r.client().ShareOf(ctx, table, n.Server); err == nil { // otherwise the last one stands
			n.Share = share
		}
	}
}

func (r *round) note(n policy.Neighbour) {
	r.found.Lock()
	defer r.found.Unlock()
	r.survey.Shares[n.Table] = n.Share
	if gaps := n.Unproved(); len(gaps) > 0 && !n.InHand {
		r.survey.Unproved = append(r.survey.Unproved, "On "+n.Table.String()+": "+strings.Join(gaps, " "))
	}
	if stalled := n.StalledThere(); len(stalled) > 0 {
		r.survey.Stalled[n.Table.Name] = stalled
	}
}
