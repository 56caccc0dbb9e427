package observe

import (
	"context"
	"errors"
	"hash/crc32"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/pausenote"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Reading is one look in the making. Watch.Look takes its steps in order. The exporter's polls take the same steps, and save some.
type Reading struct {
	Sources
	// Look is filled in step by step.
	Look *facts.Look
	// Lane has a look that is not urgent wait its turn at the request cap, up to the read of its consumers. What
	// follows goes first: it may be a new fault's evidence, and reads that are far apart in time do not fit together.
	Lane *pinot.Client
	// ConfigIsFresh means that ReadConfig has asked Pinot.
	ConfigIsFresh bool

	watch        *Watch
	rereadEvery  time.Duration
	isRoutine    bool           // nothing but time can have called for a read of the config
	isInferred   bool           // the ideal state has not been read
	segmentsMade map[string]int // by table
	doubts       []int
	readsLeft    int // of exceptions
}

// Begin starts a look. rereadEvery is usually RereadEvery.
func (w *Watch) Begin(rereadEvery time.Duration, isUrgent bool) *Reading {
	r := &Reading{Sources: w.cluster.Sources(), watch: w, rereadEvery: rereadEvery}
	r.Look = &facts.Look{Table: w.table, Began: time.Now()}
	r.Lane = r.Pinot
	if !isUrgent {
		r.Lane = r.Pinot.Routine()
	}
	if r.MaxIdle != nil {
		r.Limits.MaxIdle = r.MaxIdle(w.table)
	}
	return r
}

// isDue reports whether something has been read too long ago. Each table has its own
// moment in the period, or all would read their ideal states together, as they did at the start.
func (r *Reading) isDue(read time.Time) bool {
	phase := time.Duration(crc32.ChecksumIEEE([]byte(r.Look.Table))) * time.Millisecond
	period := func(t time.Time) time.Time { return t.Add(phase).Truncate(r.rereadEvery) }
	return !period(time.Now()).Equal(period(read))
}

// ReadConfig is the first step. It gives the look the table's config, and reads that only if it is due.
func (r *Reading) ReadConfig(ctx context.Context) error {
	w := r.watch
	if !w.Thorough {
		r.readSegmentsMade(ctx)
	}
	_, skipping := pausenote.OfSkip(w.config)
	r.isRoutine = !w.Thorough && !w.configRead.IsZero()
	r.ConfigIsFresh = skipping || w.Thorough || r.isDue(w.configRead)
	if r.ConfigIsFresh {
		return r.rereadConfig(ctx, r.Lane)
	}
	r.Look.Config = w.config
	return nil
}

var errGone = errors.New("the table does not exist")

func (r *Reading) rereadConfig(ctx context.Context, client *pinot.Client) (err error) {
	w := r.watch
	w.config, err = client.TableConfig(ctx, w.table)
	switch {
	case errors.Is(err, pinot.ErrNotFound), client.TableIsGone(ctx, pinot.TypedTable{Name: w.table, Type: pinot.RealtimeTable}, err):
		return errGone
	case err != nil:
		return err
	}
	w.configRead = time.Now()
	r.Look.Config = w.config
	return nil
}

// ReadState follows the read of the consumers. It reads what tells whether any partition is in doubt.
func (r *Reading) ReadState(ctx context.Context) error {
	w := r.watch
	l := r.Look
	l.Time = time.Now()
	l.StreamLatency = l.Consumers.Took
	l.Ideal = w.ideal
	l.Pause = w.pause
	if !r.isInferred {
		if err := r.readIdealState(ctx); err != nil || l.Pause.Disabled {
			return err
		}
	}
	mayBeLeftOver := r.ConfigIsFresh && (!r.isRoutine || w.committing.isWorthReading())
	if l.Config.Pauseless || w.committing.found || mayBeLeftOver {
		r.readCommitting(ctx)
	}
	r.readKafka(ctx)
	if !l.Pause.Active {
		r.doubts = w.history.Doubts(&l.Observation, r.Limits)
	}
	w.inDoubt = len(r.doubts) > 0
	w.calm = !w.inDoubt && !l.Pause.Active && len(l.Ideal.Newest) > 0
	return nil
}

// NeedsDetails reports, after ReadState, whether the verdict needs ReadDetails.
func (r *Reading) NeedsDetails() bool {
	return !r.Look.Pause.Disabled && (r.watch.inDoubt || r.watch.Thorough)
}

// Judge ends the reading. It takes the error of the step that failed, if one did.
func (r *Reading) Judge(ctx context.Context, err error) *facts.Look {
	w := r.watch
	if err != nil {
		w.calm = false
		w.ForgetConfig()
		r.Look = facts.Unread(w.table, time.Now())
		r.Look.Failure = reasonFor(err)
		r.Look.Error = err.Error()
		r.Look.Gone = errors.Is(err, errGone)
	}
	look := r.Look
	look.Controller = r.Pinot.Address()
	if w.inDoubt {
		standingOn := w.history.StandingOn(&look.Observation, r.Limits)
		r.readProtection(ctx, standingOn)
		r.readLimits(ctx, standingOn)
	}
	if err == nil && look.Servers == nil {
		r.readStarting(ctx)
	}
	look.Verdict = w.history.Judge(&look.Observation, r.Limits)
	r.explainLateness(ctx)
	r.addClues(ctx)
	if len(look.LeftBehind()) > 0 { // to see the topic come back
		w.ForgetConfig()
	}
	return look
}

func reasonFor(err error) health.Reason {
	switch {
	case errors.Is(err, pinot.ErrUnreachable):
		return health.ControllerUnreachable
	case errors.Is(err, pinot.ErrDenied):
		return health.AccessDenied
	}
	return health.ReadFailed
}

func (r *Reading) noteFailure(err error) {
	if err != nil {
		r.Look.FailedRead = err
	}
}
