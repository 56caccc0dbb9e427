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
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// RereadEvery is how often a healthy table's config, pause status and ideal state are read.
const RereadEvery = 10 * time.Minute

// slowPace is a time between polls from which those reads come half as often.
const slowPace = 25 * time.Second

// A Watch follows one table. It is not safe for concurrent use, so two looks at a table never overlap.
type Watch struct {
	// Thorough reads everything at every look. Otherwise a healthy table costs about one request.
	Thorough bool
	// Follow names older segments whose replicas' states a look should have, if it reads the details.
	Follow []string

	cluster *Cluster
	table   string
	isPoll  bool
	history health.History

	config       pinot.TableConfig
	configRead   time.Time
	ideal        pinot.View
	knowsServers bool // ideal has been read at least once
	idealRead    time.Time
	pause        pinot.Pause
	lastLook     time.Time
	pace         time.Duration // between the last two looks that were not urgent
	calm         bool          // the last look left no doubt, so the next may infer the ideal state
	inDoubt      bool          // the last look left a doubt
	// isUrgent lets the next look go before the routine ones, and hasOwnFault means that more was wrong than a server being away.
	isUrgent, hasOwnFault bool
	// wasHeldUp means that the last request for the consumers waited in vain, though no server is known to hang.
	wasHeldUp bool
	kept      keptDetails
	// futileLooks counts the looks in a row at which asking a silent server again brought nothing.
	futileLooks int
	// looksUnseen has the replicas that are dropped, and for how many looks no query has shown that.
	looksUnseen map[pinot.Replica]int
	committing  commitWatch
	segments    map[string]pinot.SegmentMetadata
	clues       map[fault]keptClue
	records     map[health.Probe]stream.Record
}

// Watch starts following a table.
func (c *Cluster) Watch(table string) *Watch {
	return &Watch{cluster: c, table: table}
}

// Look observes the table and judges it. A failure is part of the verdict.
func (w *Watch) Look(ctx context.Context) *facts.Look {
	sources := w.cluster.Sources()
	if sources.MaxIdle != nil {
		sources.Limits.MaxIdle = sources.MaxIdle(w.table)
	}
	look := &facts.Look{Began: time.Now()}
	if err := w.observe(ctx, sources, look); err != nil {
		w.calm = false
		w.kept = keptDetails{}
		w.configRead = time.Time{}
		look = &facts.Look{Observation: health.Observation{Time: time.Now(), Failure: reasonFor(err), Error: err.Error()}}
		look.Gone = errors.Is(err, errGone)
	}
	if !w.lastLook.IsZero() && !w.isUrgent {
		w.pace = look.Time.Sub(w.lastLook)
	}
	w.lastLook = look.Time
	look.Table = w.table
	look.Controller = sources.Pinot.Address()
	if w.inDoubt {
		w.readProtection(ctx, sources, look)
	}
	look.Verdict = w.history.Judge(&look.Observation, sources.Limits)
	w.addClues(ctx, sources.Pinot, look)
	hadOwnFault := w.hasOwnFault
	w.hasOwnFault = look.Verdict.Status == health.StalledCommit && look.Verdict.Cause != health.ServerDown
	// The advice on a stall goes by the table's config, so that must be current. A server that is down needs none.
	if w.hasOwnFault && (!hadOwnFault || !w.isCrowded()) {
		w.configRead = time.Time{}
	}
	if len(look.LeftBehind()) > 0 { // to see the topic come back
		w.configRead = time.Time{}
	}
	w.isUrgent = look.Verdict.Fresh || (w.inDoubt && !w.isCrowded())
	return look
}

// lane makes a table that is not urgent wait its turn at the request cap, up to the read of its consumers. What
// follows goes first: it may be a new fault's evidence, and reads that are far apart in time do not fit together.
func (w *Watch) lane(client *pinot.Client) *pinot.Client {
	if w.isUrgent || w.Thorough {
		return client
	}
	return client.Routine()
}

// due reports whether something has been read too long ago. Each table has its own
// moment in the period, or all would read their ideal states together, as they did at the start.
func (w *Watch) due(read time.Time) bool {
	phase := time.Duration(crc32.ChecksumIEEE([]byte(w.table))) * time.Millisecond
	every := RereadEvery
	if w.isPoll && w.pace > slowPace { // or these reads would take an ever larger share of the cap
		every *= 2
	}
	period := func(t time.Time) time.Time { return t.Add(phase).Truncate(every) }
	return !period(time.Now()).Equal(period(read))
}

var errGone = errors.New("the table does not exist")

func reasonFor(err error) health.Reason {
	switch {
	case errors.Is(err, pinot.ErrUnreachable):
		return health.ControllerUnreachable
	case errors.Is(err, pinot.ErrDenied):
		return health.AccessDenied
	}
	return health.ReadFailed
}

func (w *Watch) observe(ctx context.Context, s Sources, l *facts.Look) (err error) {
	_, skipping := pausenote.OfSkip(w.config)
	isRoutine := !w.Thorough && !w.configRead.IsZero()
	configIsFresh := skipping || w.Thorough || w.due(w.configRead)
	if configIsFresh {
		if err := w.readConfig(ctx, w.lane(s.Pinot)); err != nil {
			return err
		}
	}
	l.Config = w.config
	reports, away, err := w.readReports(ctx, s.Pinot, l)
	if err != nil {
		return err
	}
	l.Time = time.Now()
	l.StreamLatency = l.Consumers.Took

	// A reply that has waited for a server says too little of its replicas, which only the external view then shows.
	wasHeldUp := l.Unasked == "" && len(l.Hung) > 0
	mayReuse := w.isCrowded() && w.kept.isValid && !wasHeldUp
	mayInfer := !w.Thorough && (w.calm || mayReuse) && !w.due(w.idealRead)
	inferred := mayInfer && w.inferIdealState(reports, away)
	l.Ideal = w.ideal
	l.Pause = w.pause
	if !inferred {
		if err := w.readIdealState(ctx, s.Pinot, l); err != nil || l.Pause.Disabled {
			return err
		}
	}
	mayBeLeftOver := configIsFresh && (!isRoutine || w.committing.isWorthReading())
	if l.Config.Pauseless || w.committing.found || mayBeLeftOver {
		w.readCommitting(ctx, s.Pinot, l)
	}
	w.readKafka(ctx, s, l)

	var doubts []int
	if !l.Pause.Active {
		doubts = w.history.Doubts(&l.Observation, s.Limits)
	}
	w.setInDoubt(len(doubts) > 0)
	w.calm = !w.inDoubt && !l.Pause.Active && len(l.Ideal.Newest) > 0
	if !w.inDoubt && !w.Thorough {
		w.kept = keptDetails{isValid: w.calm}
		return nil
	}
	if mayReuse && w.reuseDetails(ctx, s.Pinot, l, w.ownDoubts(l, away, s.Limits)) {
		l.Reused = !configIsFresh
		return nil
	}
	if inferred {
		if err := w.readIdealState(ctx, s.Pinot, l); err != nil || l.Pause.Disabled {
			return err
		}
	}
	if err := w.readDetails(ctx, s.Pinot, l, doubts, away, s.Limits); err != nil {
		return err
	}
	w.keepDetails(l, reports, away, s.Limits)
	return nil
}

func noteFailure(l *facts.Look, err error) {
	if err != nil {
		l.FailedRead = err
	}
}

func (w *Watch) readConfig(ctx context.Context, client *pinot.Client) (err error) {
	w.config, err = client.TableConfig(ctx, w.table)
	switch {
	case errors.Is(err, pinot.ErrNotFound), client.TableIsGone(ctx, pinot.TypedTable{Name: w.table, Type: pinot.RealtimeTable}, err):
		return errGone
	case err != nil:
		return err
	}
	w.configRead = time.Now()
	return nil
}
