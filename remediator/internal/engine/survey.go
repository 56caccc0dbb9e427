package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/restart"
)

const (
	// A survey that takes longer than slowSurvey and ends in a refusal stands for restFactor times as long, unless a person asks.
	// Otherwise the notifications of one stall would keep a large cluster under survey all the time.
	slowSurvey = time.Minute
	restFactor = 5
)

// A target is what restarts one server, as its survey found it.
type target struct {
	restart.Target
	way restart.Way
}

// surveyed is what a worker keeps of its surveys, beside what the case has.
type surveyed struct {
	targets map[string]target // by server
	// repairsEnded is the engine's count when the case's first survey began.
	repairsEnded int
	// refused is the last slow survey that found something in the way.
	refused      policy.Survey
	refusedUntil time.Time
}

// surveyAsNeeded adds the surveys that the case's next action lacks, if that is a restart.
func (w *worker) surveyAsNeeded(c *policy.Case) {
	w.takeLead(c)
	if _, needed := policy.ToSurvey(*c); !needed || !w.surveys.Take(w.ctx) {
		return
	}
	defer w.surveys.Leave()
	w.surveyed.targets = map[string]target{}
	w.surveyed.repairsEnded = w.repairsEndedSoFar()
	for w.ctx.Err() == nil {
		w.takeLead(c)
		server, needed := policy.ToSurvey(*c)
		if !needed {
			return
		}
		survey := w.surveyOrRecall(*c, server)
		addSurvey(c, survey)
		if survey.Complete {
			w.catchUp(c)
		}
	}
}

func addSurvey(c *policy.Case, survey policy.Survey) {
	surveys := map[string]policy.Survey{survey.Server: survey}
	maps.Copy(surveys, c.Surveys)
	c.Surveys = surveys
}

func (w *worker) surveyOrRecall(c policy.Case, server string) policy.Survey {
	kept := &w.surveyed
	began := time.Now()
	if c.Request == nil && kept.refused.Server == server && began.Before(kept.refusedUntil) {
		return kept.refused
	}
	survey, found := w.surveyServer(w.ctx, w.table, c, server)
	kept.targets[server] = found
	if took := time.Since(began); took > slowSurvey && !survey.Complete {
		kept.refused = survey
		kept.refusedUntil = time.Now().Add(restFactor * took)
	}
	if survey.Complete && w.live() {
		w.tell(journal.EvidenceEvent, "Nothing stands in the way of a restart of %s on any of its tables (%d).", server, len(survey.Shares))
	}
	return survey
}

// catchUp reads again what may have changed during a survey and is quick to read: the table in hand, and the servers.
func (w *worker) catchUp(c *policy.Case) {
	c.Look = w.watch.Look(w.ctx)
	c.Look = w.examine(w.ctx, noLimit, *c)
	for server, survey := range c.Surveys {
		if survey.Complete {
			w.cluster.RereadServers(w.ctx, &survey.Layout)
			c.Surveys[server] = survey
		}
	}
}

// surveyForPlan is surveyAsNeeded for a plan. The repair that a person then confirms has surveys of its own.
func (e *Engine) surveyForPlan(ctx context.Context, table string, c *policy.Case) {
	if _, needed := policy.ToSurvey(*c); !needed || !e.surveys.Take(ctx) {
		return
	}
	defer e.surveys.Leave()
	for server, needed := policy.ToSurvey(*c); needed; server, needed = policy.ToSurvey(*c) {
		survey, _ := e.surveyServer(ctx, table, *c, server)
		addSurvey(c, survey)
	}
}

// surveyServer goes from the cheapest question to the dearest, and ends at the first thing in the way.
func (e *Engine) surveyServer(ctx context.Context, table string, c policy.Case, server string) (policy.Survey, target) {
	var survey policy.Survey
	survey.Server = server
	found, err := e.locate(ctx, server)
	if err != nil {
		survey.Obstacle = obstacleOf(server, err)
		return survey, found
	}
	survey.Target = found.Name
	survey.Layout = e.cluster.LayoutOf(ctx, server)
	if c.SurveyObjection(survey).Refusal == "" {
		e.visitNeighbours(ctx, table, c, &survey)
	}
	return survey, found
}

var errNoWay = &restart.Refusal{Kind: restart.NoSingleTarget, Text: "The config does not say how a server is restarted. Set remediation.restart."}

func (e *Engine) locate(ctx context.Context, server string) (found target, err error) {
	found.way, err = e.world.RestartWay()
	switch {
	case err != nil:
		return found, err
	case found.way == nil:
		return found, errNoWay
	}
	found.Target, err = found.way.Locate(ctx, server)
	return found, err
}

func obstacleOf(server string, err error) policy.Objection {
	if refusal, isRefusal := errors.AsType[*restart.Refusal](err); isRefusal {
		return objectionTo(refusal)
	}
	return policy.Objection{
		Refusal: policy.EvidenceIncomplete,
		Detail:  fmt.Sprintf("What would restart %s cannot be found out: %v. Try again once it can.", server, err),
	}
}
