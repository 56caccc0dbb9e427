// Package poll reads every table in the background, and keeps the latest verdicts for scrapes to take.
package poll

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"golang.org/x/sync/semaphore"

	"github.com/pinot-guard/pinot-guard/exporter/internal/audit"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// Options say what is read, and how often.
type Options struct {
	Interval      time.Duration
	QueryInterval time.Duration
	// StaleAfter is the age from which a verdict that all is well no longer counts. 0 is never.
	StaleAfter time.Duration
	Includes   func(table string) bool
	// Settings gives the remediation settings that the advice goes by. Nil is the defaults.
	Settings func() config.Remediation
	// Owners gives the rules for the labels team and tier. Nil is none.
	Owners func() config.Owners
	// Unmatched gives the patterns that do nothing. Nil is none.
	Unmatched func(tables []string) []config.Unmatched
	// Follow starts a table's account. If it is nil, none is kept.
	Follow func(table string) *audit.Follower
}

// A Poller follows the tables as they come and go.
type Poller struct {
	options Options
	cluster *observe.Cluster
	logger  log.Logger
	// queries bounds the open row counts, which wait for a server that hangs.
	queries *semaphore.Weighted
	gate    *askGate
	ports   adminPorts
	running sync.WaitGroup
	// inDoubt counts the tables whose last look left a doubt.
	inDoubt atomic.Int64
	// freshFaults counts the tables that are getting quick looks.
	freshFaults atomic.Int64

	mu      sync.Mutex
	tried   bool
	failure error // of the last listing of the tables
	up      bool
	tables  map[string]*table
	// unmatched is by the last listing that was whole.
	unmatched []config.Unmatched
}

// A Snapshot is what is known at one moment.
type Snapshot struct {
	// Up says whether the tables could be listed. It is nil until the first attempt has ended.
	Up        *bool
	Tables    []Report
	Unmatched []config.Unmatched
}

// New returns a poller that has not started.
func New(sources func() observe.Sources, options Options, logger log.Logger) *Poller {
	if options.Settings == nil {
		options.Settings = func() config.Remediation { return config.Default().Remediation }
	}
	if options.Owners == nil {
		options.Owners = func() config.Owners { return nil }
	}
	asks := mostOpenAsks(sources().Pinot.MaxRequestsPerSecond())
	p := &Poller{
		options: options,
		cluster: &observe.Cluster{Sources: sources},
		logger:  logger,
		queries: semaphore.NewWeighted(asks / 2),
		gate:    newAskGate(asks),
		ports:   adminPorts{answered: map[string]time.Time{}, closed: map[string]closedPort{}},
		tables:  map[string]*table{},
	}
	p.cluster.ReadsOn = p.readsOn
	return p
}

func (p *Poller) readsOn(server string) (reads float64) {
	for _, report := range p.Snapshot().Tables {
		reads += report.Verdict.ReadsOn(server)
	}
	return reads
}

// mostOpenAsks lets the cap be used in full while a reply takes up to a third of a second. With no cap there is no limit.
// A high cap gets no more than most: when a server hangs, each open request keeps a thread of the controller, and a connection of ours.
func mostOpenAsks(perSecond float64) int64 {
	const least, most = 16, 128
	if perSecond == 0 {
		return math.MaxInt64
	}
	return min(max(least, int64(perSecond/3)), most)
}

// Run polls until ctx ends. Each table has a goroutine of its own, so one that hangs delays no other.
func (p *Poller) Run(ctx context.Context) {
	defer p.running.Wait()
	for tick := time.Tick(p.options.Interval); ; {
		names, err := p.cluster.Sources().Pinot.Tables(ctx)
		if ctx.Err() != nil {
			return
		}
		p.follow(ctx, names, err)
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

func (p *Poller) follow(ctx context.Context, names []string, err error) {
	var unmatched []config.Unmatched
	if err == nil && p.options.Unmatched != nil { // it holds every pattern against every table, so no scrape may wait for it
		unmatched = p.options.Unmatched(names)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil && p.failure == nil {
		level.Error(p.logger).Log("msg", "Cannot list the tables", "err", err)
	} else if err == nil && p.failure != nil {
		level.Info(p.logger).Log("msg", "Listed the tables again")
	}
	first := !p.tried
	p.tried, p.failure, p.up = true, err, err == nil || len(names) > 0

	if err == nil {
		p.unmatched = unmatched
	}
	for name, t := range p.tables {
		// A list with an error may lack a whole database.
		if _, listed := slices.BinarySearch(names, name); !listed && (err == nil || t.report().Gone) {
			t.stop()
			delete(p.tables, name)
		}
	}
	for _, name := range names {
		if p.tables[name] == nil && p.options.Includes(name) {
			t := newTable(name, p)
			ctx, stop := context.WithCancel(ctx)
			t.stop, p.tables[name] = stop, t
			p.running.Go(func() { t.poll(ctx) })
			p.running.Go(func() { t.query(ctx) })
			p.running.Go(func() { t.account(ctx) })
		}
	}
	if first && err == nil && len(p.tables) == 0 {
		level.Warn(p.logger).Log("msg", "No real-time table to watch yet", "tables_left_out_by_filters_or_shard", len(names))
	}
}

// Ready fails until Pinot has been tried once. A Pinot that is down leaves the exporter ready, so that it is scraped and says so.
func (p *Poller) Ready() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.tried {
		return errors.New("the first request to Pinot has not ended")
	}
	return nil
}

// Snapshot returns the latest reports. It sends nothing to Pinot.
func (p *Poller) Snapshot() Snapshot {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := Snapshot{Unmatched: p.unmatched}
	if p.tried {
		s.Up = new(p.up)
	}
	for _, name := range slices.Sorted(maps.Keys(p.tables)) {
		s.Tables = append(s.Tables, p.tables[name].report().unlessStale(p.options.StaleAfter))
	}
	return s
}
