package poll

import (
	"context"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/exporter/internal/audit"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	maxBackoff      = 4 // intervals between polls of a table that keeps failing
	pollsPerQuery   = 4 // with the default intervals
	timeColumnEvery = time.Hour
	// A table with a fresh fault is looked at this much more often, for a bounded time.
	quickLooksPerInterval = 3
	mostQuickLooks        = 9
	// From this many tables with a fresh fault, the polls of the others need the requests that row counts would take.
	manyFreshFaults = 10
)

// A Report is the latest that is known of one table.
type Report struct {
	Name string
	*facts.Look
	// Polled is false until the first poll has ended.
	Polled      bool
	Took        time.Duration
	Period      time.Duration // between the last two polls
	LastSuccess time.Time
	NextSteps   []NextStep
	// Owner is empty until a poll has succeeded, as it may go by the tenant.
	Owner config.Owner

	Queried  bool
	Contents *pinot.Contents // nil if the last query failed

	// Account is nil if none is kept. It is empty until the first round.
	Account *audit.Account
}

// unlessStale replaces an old verdict that all is well. An old fault stays, as nothing has shown it to be over.
func (r Report) unlessStale(after time.Duration) Report {
	isWell := r.Verdict.Status == health.Healthy || r.Verdict.Status == health.Paused
	if after == 0 || !isWell || time.Since(r.Time) < after {
		return r
	}
	look := *r.Look
	look.Verdict = health.Table{Finding: health.Finding{Status: health.Unknown, Reason: health.Stale}}
	r.Look = &look
	return r
}

type table struct {
	poller *Poller
	logger log.Logger
	stop   context.CancelFunc
	// configured is closed once a poll has told query the time column.
	configured chan struct{}
	// polled wakes account after each poll.
	polled chan struct{}

	mu         sync.Mutex
	latest     Report
	timeColumn string
}

func newTable(name string, p *Poller) *table {
	unseen := &facts.Look{Verdict: health.Table{Finding: health.Finding{Status: health.Unknown, Reason: health.TooEarly}}}
	t := &table{
		poller:     p,
		logger:     log.With(p.logger, "table", name),
		configured: make(chan struct{}),
		polled:     make(chan struct{}, 1),
		latest:     Report{Name: name, Look: unseen},
	}
	if p.options.Follow != nil {
		t.latest.Account = &audit.Account{}
	}
	return t
}

func (t *table) report() Report {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.latest
}

// every calls do at once, and then at a random phase of the interval, so that tables do not march in step.
// do returns how many intervals to wait.
func every(ctx context.Context, interval time.Duration, do func() int) {
	var next time.Time
	for ctx.Err() == nil {
		var intervals int
		onOwnStack(func() { intervals = do() })
		// The phase counts from the end of the first call, since a slow start would use it up.
		if next.IsZero() {
			// Between a half and one and a half intervals: two looks close together could both fall within one commit.
			next = time.Now().Add(rand.N(interval) - interval/2)
		}
		next = next.Add(time.Duration(intervals) * interval)
		if earliest := time.Now().Add(interval / 2); next.Before(earliest) {
			next = earliest
		}
		sleep.For(ctx, time.Until(next))
	}
}

// onOwnStack runs do to its end. Go is slow to shrink a stack, and each table has three goroutines that mostly sleep.
func onOwnStack(do func()) {
	var running sync.WaitGroup
	running.Go(do)
	running.Wait()
}

func (t *table) poll(ctx context.Context) {
	watch := &watch{Watch: t.poller.cluster.Watch(t.report().Name), poller: t.poller}
	defer watch.count(false)
	configure := sync.OnceFunc(func() { close(t.configured) })
	failures := 0
	every(ctx, t.poller.options.Interval, func() int {
		look := t.look(ctx, watch)
		if look.Verdict.Fresh {
			look = t.lookQuickly(ctx, watch, look)
		}
		if ctx.Err() != nil {
			return 1
		}
		if look.Failure == "" {
			configure()
			t.wakeAccount()
			failures = 0
		} else {
			failures++
		}
		return min(1+failures/3, maxBackoff)
	})
}

// lookQuickly follows a fault while it is fresh, and returns the last look.
func (t *table) lookQuickly(ctx context.Context, watch *watch, look *facts.Look) *facts.Look {
	t.poller.freshFaults.Add(1)
	defer t.poller.freshFaults.Add(-1)
	for range mostQuickLooks {
		if !look.Verdict.Fresh || !sleep.For(ctx, t.poller.options.Interval/quickLooksPerInterval) {
			break
		}
		look = t.look(ctx, watch)
	}
	return look
}

// look reads the table, and publishes the verdict.
func (t *table) look(ctx context.Context, watch *watch) *facts.Look {
	started := time.Now()
	look := watch.Look(ctx)
	steps := t.advise(ctx, look)
	if ctx.Err() == nil {
		t.logChange(t.publish(look, steps, time.Since(started)), look)
	}
	return look
}

func (t *table) publish(look *facts.Look, steps []NextStep, took time.Duration) (previous *facts.Look) {
	t.mu.Lock()
	defer t.mu.Unlock()
	previous = t.latest.Look
	if t.latest.Polled {
		t.latest.Period = look.Time.Sub(previous.Time)
	}
	t.latest.Look = look
	t.latest.NextSteps = steps
	t.latest.Polled = true
	t.latest.Took = took
	if look.Failure == "" {
		t.latest.LastSuccess = look.Time
		t.latest.Owner = t.poller.options.Owners().For(t.latest.Name, look.Config.Tenant)
		t.timeColumn = look.Config.TimeColumn
	}
	return previous
}

func (t *table) logChange(previous, look *facts.Look) {
	was, now := previous.Verdict, look.Verdict
	if now.Status != was.Status || now.Cause != was.Cause || now.Reason != was.Reason {
		severity := level.Info
		switch {
		case now.Reason == health.TooEarly, was.Reason == health.TooEarly && now.Status == health.Healthy && now.Cause == "":
			severity = level.Debug
		case now.Status != health.Healthy && now.Status != health.Paused:
			severity = level.Warn
		}
		severity(t.logger).Log("msg", "Status changed", "status", now.Status, "cause", now.Cause, "reason", now.Reason, "evidence", now.Evidence)
	}
	if failure := look.KafkaTrouble(); failure != "" && previous.KafkaTrouble() == "" {
		level.Warn(t.logger).Log("msg", "Cannot read Kafka", "err", failure)
	}
	if look.FailedRead != nil && previous.FailedRead == nil {
		level.Warn(t.logger).Log("msg", "Judging without some detail", "err", look.FailedRead)
	}
}

// query runs apart from poll, so that a slow broker delays no verdict.
func (t *table) query(ctx context.Context) {
	select {
	case <-t.configured:
	case <-ctx.Done():
		return
	}
	var column pinot.TimeColumn
	var columnRead time.Time
	mayPutOff := false // never the first count, and never twice in a row
	every(ctx, t.poller.options.QueryInterval, func() int {
		if t.poller.queries.Acquire(ctx, 1) != nil {
			return 1
		}
		defer t.poller.queries.Release(1)
		client := t.poller.cluster.Sources().Pinot.Routine()
		t.mu.Lock()
		before, name := t.latest, t.timeColumn
		if before.Unasked != "" { // a query would wait for the same server
			t.latest.Contents = nil
		}
		t.mu.Unlock()
		if before.Unasked != "" {
			return 1
		}
		if mayPutOff && t.poller.freshFaults.Load() >= manyFreshFaults {
			mayPutOff = false
			return 1
		}
		mayPutOff = true
		if name != "" && (name != column.Name || time.Since(columnRead) >= timeColumnEvery) {
			var err error
			if column, err = client.TimeColumn(ctx, before.Name, name); err != nil {
				level.Debug(t.logger).Log("msg", "Cannot read the schema; counting rows only", "err", err)
			}
			columnRead = time.Now()
		}
		contents, err := client.Contents(ctx, before.Name, column)
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.latest.Queried, t.latest.Contents = true, &contents; err != nil {
			t.latest.Contents, columnRead = nil, time.Time{}
			if ctx.Err() == nil && (before.Contents != nil || !before.Queried) {
				level.Warn(t.logger).Log("msg", "Cannot count the rows", "err", err)
			}
		}
		return t.poller.options.queryStretch(t.latest)
	})
}

// queryStretch returns how many intervals a row count waits. When the cap stretches the polls,
// counts that kept their own pace would take an ever larger share of it from the verdicts.
func (o Options) queryStretch(r Report) int {
	if r.Failure != "" {
		return 1
	}
	polls := min(o.QueryInterval.Seconds()/o.Interval.Seconds(), pollsPerQuery)
	period := r.Period - r.StreamLatency // a slow stream is not the cap's doing
	return min(max(1, int(math.Round(polls*period.Seconds()/o.QueryInterval.Seconds()))), maxBackoff)
}
