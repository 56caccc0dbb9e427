// Package audit reconciles a table with its stream: once and in full, or round by round beside the polls. It only reads.
package audit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/copies"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/internal/suggest"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// Options are the audit's flags.
type Options struct {
	Table string
	Scope
	Deep         bool
	MiBPerSecond float64
	Output       string
	// HasKnownFault means that a silent server is not worth waiting for.
	HasKnownFault bool
}

// A Scope has the flags that narrow an audit, which a check has too.
type Scope struct {
	Since time.Duration // 0 is all
	// AcceptsConfigDrops takes what the table's settings may have dropped, merged or moved as meant.
	AcceptsConfigDrops bool
}

// Kafka is what a stream.Pool offers.
type Kafka interface {
	Topic(ctx context.Context, brokers, name string) (stream.Topic, error)
	stream.Reader
}

// Sources are what an audit reads.
type Sources struct {
	Pinot    *pinot.Client
	Kafka    Kafka // nil: no Kafka access
	Limits   health.Limits
	Accepted config.AcceptedLosses
}

type auditor struct {
	Sources
	Options
	progress *progress

	// isQuick is set for a check, which counts only so many more offsets in Kafka.
	isQuick    bool
	countsLeft int64

	config    pinot.TableConfig
	column    *pinot.TimeColumn // nil until it is needed
	offline   *offlineHalf
	firstLook *facts.Look // nil in a Follower
	// isLeftOut means that the config file keeps us from some of the table's topics.
	isLeftOut  bool
	partitions map[int]*account.Partition
	retentions map[int]time.Duration // by position in config.Streams; 0 is unknown
	// isBeforeV1 is set once Pinot has shown that it lacks a route of 1.0.
	isBeforeV1 bool
	// metadataRead counts the segments whose metadata the history has cost.
	metadataRead int
	// historyBalance is the table's balance when its history was read.
	historyBalance int
	// finished has the finished segments of the history that was last read.
	finished []copies.Segment
	// committed has the segments whose commit a poll has just shown.
	committed []copies.Segment
	// failures are the reads that the audit went on without.
	failures []string
}

func newAuditor(sources Sources, o Options, progress io.Writer) *auditor {
	return &auditor{
		Sources:    sources,
		Options:    o,
		progress:   newProgress(progress),
		partitions: map[int]*account.Partition{},
		offline:    &offlineHalf{},
		retentions: map[int]time.Duration{},
	}
}

// Run audits a table, prints the report, and returns a cli.Exit unless nothing is lost or in doubt.
func Run(ctx context.Context, sources Sources, o Options, streams cli.IO) error {
	o.Table = pinot.TableName(o.Table)
	a := newAuditor(sources, o, streams.Err)
	r, err := a.audit(ctx)
	a.progress.clear()
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if err != nil {
		if o.Output == "json" {
			_ = newReport(o, nil, nil, []string{err.Error()}).writeJSON(streams.Out) // the error below matters more
		}
		return err
	}
	write := r.writeText
	if o.Output == "json" {
		write = r.writeJSON
	}
	if err := write(streams.Out); err != nil {
		return err
	}
	if code := exitCodes[r.worst()]; code != 0 {
		return cli.Exit{Code: code}
	}
	return nil
}

// audit reads the consumers first and the stream last, so that no offset which Pinot has read lies beyond the stream's end.
func (a *auditor) audit(ctx context.Context) (report, error) {
	switch {
	case a.Deep && a.Kafka == nil:
		return report{}, errors.New("--deep reads Kafka: add --kafka.enabled")
	case !(a.MiBPerSecond > 0):
		return report{}, errors.New("--deep-mib-per-second must be more than 0")
	}
	if err := a.readConfig(ctx); err != nil {
		return report{}, err
	}
	open, err := a.watchConsumers(ctx)
	if err != nil {
		return report{}, err
	}
	history, err := a.readSettledHistory(ctx)
	if err != nil {
		return report{}, err
	}
	hasKafka := a.Kafka != nil
	for id, chain := range history {
		a.place(id, chain, open[id])
	}
	a.noteRemovedTopics(open)
	a.readJumps(ctx)
	a.readTopics(ctx)
	a.noteUnknownPartitions()
	a.findTopicChanges(ctx, history, open)
	a.searchBackfill(ctx)
	ofTable := a.findHiddenRows(ctx)
	if !hasKafka || a.isLeftOut {
		ofTable = append(ofTable, account.Finding{Kind: account.NoKafkaAccess, Places: 1})
	}

	examined := a.examineCopies(ctx)
	a.withoutCopies(examined.Err)

	var partitions []partitionReport
	for _, id := range slices.Sorted(maps.Keys(a.partitions)) {
		result := a.reconcile(ctx, id)
		result.Findings = append(result.Findings, examined.Findings(id)...)
		if a.isQuick {
			result.Findings = append(result.Findings, a.sampleDrops(ctx, id, history[id], result)...)
		}
		a.explainFindings(ctx, id, result.Findings)
		partitions = append(partitions, a.newPartitionReport(id, result))
	}
	return newReport(a.Options, partitions, a.tell(nil, ofTable), a.failures), nil
}

// noteUnknownPartitions withholds the all-clear from a partition that Kafka's answer lacks.
func (a *auditor) noteUnknownPartitions() {
	if a.Kafka == nil || a.isLeftOut || len(a.failures) > 0 {
		return
	}
	removed := health.OfRemovedTopics(a.config, a.partitions)
	for _, id := range slices.Sorted(maps.Keys(a.partitions)) {
		if a.partitions[id].Held == nil && !slices.Contains(removed, id) {
			a.goOnWithout(fmt.Sprint("partition ", id), errors.New("its topic has no such partition"))
		}
	}
}

func (a *auditor) readConfig(ctx context.Context) (err error) {
	a.config, err = a.Pinot.TableConfig(ctx, a.Table)
	if errors.Is(err, pinot.ErrNotFound) {
		tables, listErr := a.Pinot.Tables(ctx)
		return errors.Join(fmt.Errorf("there is no real-time table %q%s", a.Table, suggest.DidYouMean(a.Table, tables)), listErr)
	}
	for _, s := range a.config.Streams {
		if !s.IsKafka() {
			return fmt.Errorf("%s reads %s, whose positions cannot be counted: only tables that read Kafka can be audited", a.Table, s.Type)
		}
	}
	return err
}

// noteRemovedTopics withholds the all-clear. A partition that has changed topic keeps its offsets, so they show nothing of what it repeated or skipped.
func (a *auditor) noteRemovedTopics(open map[int]openSegment) {
	for _, id := range health.OfRemovedTopics(a.config, a.partitions) {
		a.goOnWithout("a topic", errors.New("it is no longer in the table's config. Unless it was the last of the list, other partitions may have changed topic"))
		if open[id].Count(pinot.Consuming) > 0 { // another topic's offsets would be worse than none
			a.Kafka = nil
		}
	}
}

func (a *auditor) goOnWithout(what string, err error) {
	if failure := fmt.Sprintf("cannot read %s: %v", what, err); !slices.Contains(a.failures, failure) {
		a.failures = append(a.failures, failure)
	}
}

// goOnUnlessCommitting passes over the error of a server that is just then swapping a segment for its committed copy.
func (a *auditor) goOnUnlessCommitting(what string, err error) {
	if _, isMissing := errors.AsType[*pinot.MissingError](err); err != nil && !isMissing {
		a.goOnWithout(what, err)
	}
}

// partition returns the evidence on a partition, which starts with what the config says of it.
func (a *auditor) partition(id int) *account.Partition {
	if p, known := a.partitions[id]; known {
		return p
	}
	p := &account.Partition{
		Rules:       a.rules(id),
		Paused:      a.firstLook != nil && a.firstLook.Pause.Active,
		HasRecord:   map[offsets.Range]bool{},
		Records:     map[offsets.Range]int64{},
		Undecodable: map[offsets.Range]account.Scatter{},
		EventAt:     map[int64]time.Time{},
	}
	if _, hasBackfill := a.backfillPartition(); hasBackfill && !a.config.StreamOf(id).Backfill {
		p.Backfill = &account.Backfill{}
	}
	a.partitions[id] = p
	return p
}

func (a *auditor) rules(id int) account.Rules {
	return account.RulesOf(a.config, id, a.Limits.MarkerLag, time.Now())
}
