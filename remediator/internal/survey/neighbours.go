package survey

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
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/inspect"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// mostLooks at one table take a whole window, with the one that began its watch.
const mostLooks = 4

// A tour is one survey's visit to every table on its server.
type tour struct {
	env       *env.Env
	inspector *inspect.Inspector
	// own is the case of the table in hand.
	own policy.Case

	// found guards survey and watches, as several tables are visited at a time.
	found   sync.Mutex
	survey  *policy.Survey
	watches map[pinot.TypedTable]*observe.Watch
}

// A harm ends a tour.
type harm struct{ policy.Objection }

func (h harm) Error() string { return h.Detail }

// visitNeighbours completes a survey that has its layout, or notes the harm that the restart could do.
func (s *Surveyor) visitNeighbours(ctx context.Context, c policy.Case, survey *policy.Survey) {
	survey.Stalled = map[string][]int{}
	t := &tour{env: s.env, inspector: s.inspector, own: c, survey: survey, watches: map[pinot.TypedTable]*observe.Watch{}}
	var likelyToRefuse, others []pinot.TypedTable
	for _, neighbour := range slices.SortedFunc(maps.Keys(survey.Shares), pinot.TypedTable.Compare) {
		if len(survey.Shares[neighbour].Sole) > 0 {
			likelyToRefuse = append(likelyToRefuse, neighbour)
		} else {
			others = append(others, neighbour)
		}
	}
	err := t.visit(ctx, likelyToRefuse)
	if err == nil {
		err = t.visit(ctx, others)
	}
	if found, isHarm := errors.AsType[harm](err); isHarm {
		survey.Harm = found.Objection
	}
	survey.Complete = err == nil && ctx.Err() == nil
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

func (t *tour) pause(ctx context.Context) bool { return sleep.For(ctx, t.env.LookInterval()) }

func (t *tour) isOwn(table pinot.TypedTable) bool {
	return table == pinot.TypedTable{Name: t.own.Table, Type: pinot.RealtimeTable}
}

func (t *tour) startWatching(ctx context.Context, table pinot.TypedTable) error {
	if table.Type != pinot.RealtimeTable {
		return nil
	}
	watch := t.inspector.Watch(table.Name)
	watch.Look(ctx)
	t.found.Lock()
	defer t.found.Unlock()
	t.watches[table] = watch
	return nil
}

// judge gives a table a whole window to show that what stands in the way is no routine commit.
func (t *tour) judge(ctx context.Context, table pinot.TypedTable) error {
	t.found.Lock()
	watch := t.watches[table]
	n := policy.Neighbour{Table: table, Server: t.survey.Server, Share: t.survey.Shares[table], For: t.own.Table, InHand: t.isOwn(table), Asked: t.own.Request}
	t.found.Unlock()
	n.ForIsLive = t.env.IsLive(n.For)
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
		n.Look = n.WithUnqueried(t.own.Unqueried || n.Hangs(n.Server))
		n.Look = t.inspector.Cluster.Examine(ctx, n.Look, n.ToExamine())
		objection := n.Objection()
		if objection.Refusal == "" {
			t.note(n)
			return nil
		}
		mayPass := objection.Refusal.MayBeFleeting() || n.Verdict.IsCommittingOn(n.Server)
		if !mayPass || looks == mostLooks || !t.pause(ctx) {
			return harm{objection}
		}
		if share, err := t.env.Client().ShareOf(ctx, table, n.Server); err == nil { // otherwise the last one stands
			n.Share = share
		}
	}
}

func (t *tour) note(n policy.Neighbour) {
	t.found.Lock()
	defer t.found.Unlock()
	t.survey.Shares[n.Table] = n.Share
	if gaps := n.Unproved(); len(gaps) > 0 && !n.InHand {
		t.survey.Unproved = append(t.survey.Unproved, "On "+n.Table.String()+": "+strings.Join(gaps, " "))
	}
	if stalled := n.StalledThere(); len(stalled) > 0 {
		t.survey.Stalled[n.Table.Name] = stalled
	}
}
