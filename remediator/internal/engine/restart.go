package engine

import (
	"fmt"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/inspect"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/survey"
)

const (
	// A survey that takes longer than slowSurvey and ends in a refusal stands for restFactor times as long, unless a person asks.
	// Otherwise the notifications of one stall would keep a large cluster under survey all the time.
	slowSurvey = time.Minute
	restFactor = 5
)

// surveyed is what a worker keeps of its surveys, beside what the case has.
type surveyed struct {
	targets map[string]survey.Target // by server
	// repairsEnded is the fleet's count when the case's first survey began.
	repairsEnded int
	// refused is the last slow survey that found something in the way.
	refused      policy.Survey
	refusedUntil time.Time
}

// surveyAsNeeded adds the surveys that the case's next action lacks, if that is a restart.
func (w *worker) surveyAsNeeded(c *policy.Case) {
	w.handle.takeLead(c)
	done, ok := w.Surveyor.AwaitTurn(w.ctx, *c)
	if !ok {
		return
	}
	defer done()
	w.surveyed.targets = map[string]survey.Target{}
	w.surveyed.repairsEnded = w.handle.repairsEnded()
	for w.ctx.Err() == nil {
		w.handle.takeLead(c)
		server, needed := policy.ToSurvey(*c)
		if !needed {
			return
		}
		found := w.surveyOrRecall(*c, server)
		survey.Add(c, found)
		if found.Complete {
			w.catchUp(c)
		}
	}
}

func (w *worker) surveyOrRecall(c policy.Case, server string) policy.Survey {
	kept := &w.surveyed
	began := time.Now()
	if c.Request == nil && kept.refused.Server == server && began.Before(kept.refusedUntil) {
		return kept.refused
	}
	survey, target := w.Surveyor.Survey(w.ctx, c, server)
	kept.targets[server] = target
	if took := time.Since(began); took > slowSurvey && !survey.Complete {
		kept.refused = survey
		kept.refusedUntil = time.Now().Add(restFactor * took)
	}
	if survey.Complete && w.isLive() {
		w.handle.Tell(journal.EvidenceEvent, fmt.Sprintf("Nothing stands in the way of a restart of %s on any of its tables (%d).", server, len(survey.Shares)))
	}
	return survey
}

// catchUp reads again what may have changed during a survey and is quick to read: the table in hand, and the servers.
func (w *worker) catchUp(c *policy.Case) {
	c.Look = w.watch.Look(w.ctx)
	c.Look = w.Inspector.Examine(w.ctx, inspect.AtOnce, *c)
	for server, survey := range c.Surveys {
		if survey.Complete {
			w.Inspector.Cluster.RereadServers(w.ctx, &survey.Layout)
			c.Surveys[server] = survey
		}
	}
}

// clearWayForRestart does nothing unless the next action is a restart. It keeps new repairs off the server's tables,
// waits for those under way, and surveys again if any has ended since the survey began.
func (w *worker) clearWayForRestart(c *policy.Case) {
	if !w.handle.claimServer(c) {
		return
	}
	giveUp := time.Now().Add(w.Env.DrainTimeout + w.Env.VerifyTimeout)
	for w.handle.Fleet().Restarts.Changing > 0 && time.Now().Before(giveUp) {
		if !sleep.For(w.ctx, time.Second) {
			return
		}
	}
	if w.handle.repairsEnded() != w.surveyed.repairsEnded {
		w.lookAgain(c)
	}
}
