package replicas

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// Without a route for the failed segments, they cost a read of the whole external view.
const roundsPerView = 3

// signs tell when the table's history is worth reading again.
type signs struct {
	// failed has the segments that were last seen in ERROR.
	failed []string
	// hasNoRoute is set for a release that cannot list them, and roundsLeft then counts down to the next view.
	hasNoRoute bool
	roundsLeft int

	servers []string
	// isAway means that a server is down or starting, and hasLoaded that one has come back or joined since the last round.
	isAway, hasLoaded bool
}

func (s *signs) note(look *facts.Look) {
	wasAway := s.isAway
	s.isAway = false
	for _, state := range look.Servers {
		s.isAway = s.isAway || state.Down || state.Restarting
	}
	hasJoined := s.servers != nil && !slices.Equal(s.servers, look.Ideal.Servers)
	s.hasLoaded = s.hasLoaded || hasJoined || (wasAway && !s.isAway)
	s.servers = look.Ideal.Servers
}

// A Need says why the history should be read again.
type Need struct {
	// Soon means that a fault has come or gone.
	Soon bool
	// Thorough means that a server has loaded its segments anew.
	Thorough bool
}

// Round is for every few minutes. It costs a table that is well one request.
func (w *Watch) Round(ctx context.Context, c *observe.Comparer) (Need, error) {
	need := Need{Thorough: w.signs.hasLoaded}
	w.signs.hasLoaded = false
	var excusesErr error
	w.table, excusesErr = c.WithExcuses(ctx, w.segments())
	report := w.Report()
	failedChanged, failedErr := w.signs.readFailed(ctx, c)
	need.Soon = failedChanged || len(report.Of(account.ReplicaMissing)) > 0

	var uploadErr error
	if missing := report.Of(account.NotInDeepStore); len(missing) > 0 { // the alert lasts for as long as the oldest does
		oldest := w.kept[missing[0].Segment.Name]
		uploadErr = w.reread(ctx, c, oldest)
		need.Soon = need.Soon || !oldest.OnlyOnServers
	}
	return need, cmp.Or(excusesErr, failedErr, uploadErr)
}

func (s *signs) readFailed(ctx context.Context, c *observe.Comparer) (hasChanged bool, err error) {
	var failed []string
	if !s.hasNoRoute {
		failed, err = c.Pinot.FailedSegments(ctx, c.Look.Table)
		s.hasNoRoute = errors.Is(err, pinot.ErrNoRoute)
	}
	if s.hasNoRoute {
		s.roundsLeft--
		if s.roundsLeft > 0 {
			return false, nil
		}
		s.roundsLeft = roundsPerView
		failed, err = failedInView(ctx, c)
	}
	if err != nil {
		return false, err
	}
	slices.Sort(failed)
	hasChanged = !slices.Equal(failed, s.failed)
	s.failed = failed
	return hasChanged, nil
}

func failedInView(ctx context.Context, c *observe.Comparer) ([]string, error) {
	view, err := c.Pinot.ExternalView(ctx, c.Look.Table)
	var failed []string
	for _, segment := range view.Errors {
		failed = append(failed, segment.Name)
	}
	return failed, err
}
