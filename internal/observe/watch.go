package observe

import (
	"context"
	"errors"
	"hash/crc32"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/pausenote"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// RereadEvery is how often a healthy table's config, pause status and ideal state are read.
const RereadEvery = 10 * time.Minute

// A Watch follows one table. It is not safe for concurrent use, so two looks at a table never overlap.
type Watch struct {
	// Thorough reads everything at every look. Otherwise a healthy table costs about one request.
	Thorough bool
	// Follow names older segments whose replicas' states a look should have, if it reads the details.
	Follow []string

	cluster *Cluster
	table   string
	history health.History

	config     pinot.TableConfig
	configRead time.Time
	ideal      pinot.View
	idealRead  time.Time
	pause      pinot.Pause
	calm       bool // the last look left no doubt, so the next may infer the ideal state
	suspicious bool // the last look left a doubt
	// futileLooks counts the looks in a row at which asking a silent server again brought nothing.
	futileLooks int
	// committing means that a segment was COMMITTING when that was last known.
	committing bool
	segments   map[string]pinot.SegmentMetadata
	records    map[health.Probe]stream.Record
}

// A Look is an observation and the verdict on it.
type Look struct {
	health.Observation
	Verdict health.Table
	Gone    bool // the table does not exist
	// FailedRead is the failure of a read that the verdict can do without, but a repair cannot.
	FailedRead error
	probeError error
	// DoneWithout has, by position in Config.Streams, the lasting failures of Kafka reads that the verdict and the guards do without.
	DoneWithout map[int]error
	// StreamLatency is how long the reads that reach the stream took.
	StreamLatency time.Duration
	// Examined has the partitions that Examine has looked into, by id.
	Examined map[int]Examination
}

// Watch starts following a table.
func (c *Cluster) Watch(table string) *Watch {
	return &Watch{cluster: c, table: table}
}

// Look observes the table and judges it. A failure is part of the verdict.
func (w *Watch) Look(ctx context.Context) *Look {
	sources := w.cluster.Sources()
	if sources.MaxIdle != nil {
		sources.Limits.MaxIdle = sources.MaxIdle(w.table)
	}
	look := &Look{}
	if err := w.observe(ctx, sources, look); err != nil {
		w.calm = false
		w.configRead = time.Time{}
		look = &Look{Observation: health.Observation{Time: time.Now(), Failure: reasonFor(err), Error: err.Error()}}
		look.Gone = errors.Is(err, errGone)
	}
	look.Verdict = w.history.Judge(&look.Observation, sources.Limits)
	// The advice on a stall goes by the table's config, so that must be current. A server that is down needs none.
	if look.Verdict.Status == health.StalledCommit && look.Verdict.Cause != health.ServerDown {
		w.configRead = time.Time{}
	}
	return look
}

// lane makes a table that gave no doubt wait its turn at the request cap, up to the read of its consumers. What
// follows goes first: it may be a new fault's evidence, and reads that are far apart in time do not fit together.
func (w *Watch) lane(client *pinot.Client) *pinot.Client {
	if w.suspicious || w.Thorough {
		return client
	}
	return client.Routine()
}

// due reports whether something has been read too long ago. Each table has its own
// moment in the period, or all would read their ideal states together, as they did at the start.
func (w *Watch) due(read time.Time) bool {
	phase := time.Duration(crc32.ChecksumIEEE([]byte(w.table))) * time.Millisecond
	period := func(t time.Time) time.Time { return t.Add(phase).Truncate(RereadEvery) }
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

func (w *Watch) observe(ctx context.Context, s Sources, l *Look) (err error) {
	_, skipping := pausenote.OfSkip(w.config)
	configIsFresh := skipping || w.Thorough || w.due(w.configRead)
	if configIsFresh {
		if err := w.readConfig(ctx, w.lane(s.Pinot)); err != nil {
			return err
		}
	}
	l.Config = w.config
	if l.Consumers, err = w.readConsumers(ctx, s.Pinot); err != nil {
		return err
	}
	l.Time = time.Now()
	l.StreamLatency = l.Consumers.Took

	mayInfer := !w.Thorough && w.calm && !w.due(w.idealRead)
	inferred := mayInfer && w.inferIdealState(l.Consumers)
	l.Ideal = w.ideal
	l.Pause = w.pause
	if !inferred {
		if err := w.readIdealState(ctx, s.Pinot, l); err != nil || l.Pause.Disabled {
			return err
		}
	}
	// A segment can still be COMMITTING after pauseless consumption has been turned off.
	if l.Config.Pauseless || w.committing || configIsFresh {
		w.readCommitting(ctx, s.Pinot, l)
	}
	w.readKafka(ctx, s, l)

	var doubts []int
	if !l.Pause.Active {
		doubts = w.history.Doubts(&l.Observation, s.Limits)
	}
	w.suspicious = len(doubts) > 0
	w.calm = !w.suspicious && !l.Pause.Active && len(l.Ideal.Newest) > 0
	if !w.suspicious && !w.Thorough {
		return nil
	}
	if inferred {
		if err := w.readIdealState(ctx, s.Pinot, l); err != nil || l.Pause.Disabled {
			return err
		}
	}
	return w.readDetails(ctx, s.Pinot, l, doubts, s.Limits)
}

func (w *Watch) readCommitting(ctx context.Context, client *pinot.Client, l *Look) {
	var err error
	l.Committing, err = client.CommittingSegments(ctx, w.table)
	routeIsAbsent := errors.Is(err, pinot.ErrNotFound) || errors.Is(err, pinot.ErrDenied) // it came in 1.4
	if !l.Config.Pauseless && routeIsAbsent {
		err = nil
	}
	l.noteFailure(err)
	w.committing = len(l.Committing) > 0 || (err != nil && w.committing)
}

func (l *Look) noteFailure(err error) {
	if err != nil {
		l.FailedRead = err
	}
}

func (w *Watch) readConfig(ctx context.Context, client *pinot.Client) (err error) {
	w.config, err = client.TableConfig(ctx, w.table)
	switch {
	case errors.Is(err, pinot.ErrNotFound):
		return errGone
	case err != nil:
		return err
	}
	w.configRead = time.Now()
	return nil
}
