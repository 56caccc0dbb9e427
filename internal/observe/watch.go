package observe

import (
	"context"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// RereadEvery is how often a healthy table's config, pause status and ideal state are read.
const RereadEvery = 10 * time.Minute

// Recent is how old an offset may be that a replica must have reached to count as current.
const Recent = 30 * time.Second

// A Watch follows one table. It is not safe for concurrent use, so two looks at a table never overlap.
type Watch struct {
	// Thorough reads everything at every look. Otherwise a healthy table costs about one request.
	Thorough bool
	// Follow names older segments whose replicas' states a look should have, if it reads the details.
	Follow []string

	cluster *Cluster
	table   string
	history health.History
	recent  []sighting // oldest first

	config     pinot.TableConfig
	configRead time.Time
	ideal      pinot.View
	knowsIdeal bool
	idealRead  time.Time
	pause      pinot.Pause
	calm       bool
	inDoubt    bool
	isUrgent   bool
	// surplus is the largest that a read of the ideal state has shown to hide no partition.
	surplus int
	// futileLooks counts the looks in a row at which asking a silent server again brought nothing.
	futileLooks int
	// looksUnseen has the replicas that are dropped, and for how many looks no query has shown that.
	looksUnseen map[pinot.Replica]int
	committing  commitWatch
	segments    map[string]pinot.SegmentMetadata
	searches    map[fault]string
	inquests    map[string]inquest // by segment
	drops       map[int]keptDrop   // by partition
	records     map[health.Probe]stream.Record
}

// Watch starts following a table.
func (c *Cluster) Watch(table string) *Watch {
	return &Watch{cluster: c, table: table, surplus: unknownSurplus}
}

// Look observes the table and judges it. A failure is part of the verdict.
func (w *Watch) Look(ctx context.Context) *facts.Look {
	r := w.Begin(RereadEvery, w.isUrgent || w.Thorough)
	look := r.Judge(ctx, w.read(ctx, r))
	look.Earlier = w.remember(sighting{look.Time, look.Consumers.List})
	if look.HasOwnFault() { // the advice on a stall goes by the table's config, so that must be current
		w.ForgetConfig()
	}
	w.isUrgent = look.Verdict.Fresh || w.inDoubt
	return look
}

// A sighting is the consumers of one look.
type sighting struct {
	at        time.Time
	consumers []pinot.Consumer
}

// remember returns the oldest consumers that are still recent.
func (w *Watch) remember(now sighting) []pinot.Consumer {
	isOfNoUse := func(s sighting) bool { return len(s.consumers) == 0 || now.at.Sub(s.at) > Recent }
	w.recent = append(slices.DeleteFunc(w.recent, isOfNoUse), now)
	return w.recent[0].consumers
}

func (w *Watch) read(ctx context.Context, r *Reading) (err error) {
	if err := r.ReadConfig(ctx); err != nil {
		return err
	}
	if !r.Look.IsJudgedByRows() {
		if r.Look.Consumers, err = r.Lane.Consumers(ctx, w.table); err != nil {
			return err
		}
	}
	r.AskAgain(ctx, 0)
	if w.calm {
		r.InferIdealState(r.Look.Consumers.List, nil, nil)
	}
	if err := r.ReadState(ctx); err != nil || !r.NeedsDetails() {
		return err
	}
	return r.ReadDetails(ctx, nil, ShareServerStateFor)
}

// InDoubt reports whether some partition needs explaining.
func (w *Watch) InDoubt() bool { return w.inDoubt }

// IsCalm reports whether the table was running and left no doubt, so that its ideal state may be inferred.
func (w *Watch) IsCalm() bool { return w.calm }

// Segments returns the metadata that was last read.
func (w *Watch) Segments() map[string]pinot.SegmentMetadata { return w.segments }

// ForgetConfig has the next look read the table's config.
func (w *Watch) ForgetConfig() { w.configRead = time.Time{} }
