// Package survey finds what the restart of a server would meet, on every table that the server has. It only reads.
package survey

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"golang.org/x/sync/semaphore"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/inspect"
	"github.com/pinot-guard/pinot-guard/remediator/internal/restart"
)

// A Target is what restarts one server, as its survey found it. Way is nil if nothing was found.
type Target struct {
	restart.Target
	Way restart.Way
}

// A Surveyor surveys for one table at a time, since a survey may read a whole cluster.
type Surveyor struct {
	env       *env.Env
	inspector *inspect.Inspector
	turn      *semaphore.Weighted
}

// New returns a surveyor that looks through an inspector.
func New(env *env.Env, inspector *inspect.Inspector) *Surveyor {
	return &Surveyor{env: env, inspector: inspector, turn: semaphore.NewWeighted(1)}
}

// AwaitTurn comes before a table's calls of Survey. It fails if the case needs none, or if ctx ends first.
func (s *Surveyor) AwaitTurn(ctx context.Context, c policy.Case) (done func(), ok bool) {
	_, needed := policy.ToSurvey(c)
	return func() { s.turn.Release(1) }, needed && s.turn.Acquire(ctx, 1) == nil
}

// ForPlan adds the surveys that a case lacks. The repair that a person then confirms has surveys of its own.
func (s *Surveyor) ForPlan(ctx context.Context, c policy.Case) policy.Case {
	done, ok := s.AwaitTurn(ctx, c)
	if !ok {
		return c
	}
	defer done()
	for server, needed := policy.ToSurvey(c); needed; server, needed = policy.ToSurvey(c) {
		survey, _ := s.Survey(ctx, c, server)
		Add(&c, survey)
	}
	return c
}

// Add gives a case a survey. Copies of the case keep the ones that they had.
func Add(c *policy.Case, survey policy.Survey) {
	surveys := map[string]policy.Survey{survey.Server: survey}
	maps.Copy(surveys, c.Surveys)
	c.Surveys = surveys
}

// Survey goes from the cheapest question to the dearest, and ends at the first thing in the way.
func (s *Surveyor) Survey(ctx context.Context, c policy.Case, server string) (policy.Survey, Target) {
	var survey policy.Survey
	survey.Server = server
	target, err := s.locate(ctx, server)
	if err != nil {
		survey.Obstacle = obstacleOf(server, err)
		return survey, Target{}
	}
	survey.Target = target.Name
	survey.Layout = s.inspector.Cluster.LayoutOf(ctx, server)
	if c.SurveyObjection(survey).Refusal == "" {
		s.visitNeighbours(ctx, c, &survey)
	}
	return survey, target
}

var errNoWay = &restart.Refusal{Kind: restart.NoSingleTarget, Text: "The config does not say how a server is restarted. Set remediation.restart."}

func (s *Surveyor) locate(ctx context.Context, server string) (Target, error) {
	way, err := s.env.RestartWay()
	switch {
	case err != nil:
		return Target{}, err
	case way == nil:
		return Target{}, errNoWay
	}
	target, err := way.Locate(ctx, server)
	return Target{Target: target, Way: way}, err
}

func obstacleOf(server string, err error) policy.Objection {
	if refusal, isRefusal := errors.AsType[*restart.Refusal](err); isRefusal {
		return ObjectionTo(refusal)
	}
	return policy.Objection{
		Refusal: policy.EvidenceIncomplete,
		Detail:  fmt.Sprintf("What would restart %s cannot be found out: %v. Try again once it can.", server, err),
	}
}

// ObjectionTo gives the policy's name to a refusal by Kubernetes or by the webhook.
func ObjectionTo(refusal *restart.Refusal) policy.Objection {
	objection := policy.Objection{Detail: refusal.Text}
	switch refusal.Kind {
	case restart.NoSingleTarget:
		objection.Refusal = policy.NoRestartTarget
	case restart.Disruption:
		objection.Refusal = policy.DisruptionBudget
	case restart.Denied:
		objection.Refusal = policy.RestartDenied
	}
	return objection
}
