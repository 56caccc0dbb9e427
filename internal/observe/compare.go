package observe

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/copies"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Comparer asks the replicas of one table what they hold.
type Comparer struct {
	Cluster *Cluster
	Pinot   *pinot.Client
	Look    *facts.Look
	// Shape is read when it is first needed. A caller may keep it for the next Comparer.
	Shape *pinot.Shape
	// Rests leaves Pinot alone after each comparison, for as long as that took.
	Rests bool

	// leftOut counts the totals that were of segments which the broker leaves out, as a task has merged them into others.
	leftOut int
}

// NewComparer returns one that has read nothing yet.
func (c *Cluster) NewComparer(look *facts.Look) *Comparer {
	return &Comparer{Cluster: c, Pinot: c.Sources().Pinot, Look: look}
}

// Table returns what the look knows of the table.
func (c *Comparer) Table() copies.Table {
	return copies.Table{Config: c.Look.Config, Ideal: c.Look.Ideal, Time: c.Look.Time}
}

// Finished returns some finished segments with their comparisons. It leaves out those that turn out to have been deleted.
func (c *Comparer) Finished(ctx context.Context, segments []copies.Segment) ([]copies.Segment, error) {
	compared, err := c.ask(ctx, segments, question{})
	if err != nil {
		return nil, err
	}
	// Up to Pinot 1.3, a server passes over a segment that lacks a column, as if it had no rows.
	hasEmptyAnswer := func(s copies.Segment) bool { return s.Fewest() == 0 }
	counted, err := c.ask(ctx, where(compared, hasEmptyAnswer), question{onlyCount: true})
	if err != nil {
		return nil, err
	}
	compared = append(slices.DeleteFunc(compared, hasEmptyAnswer), counted...)
	var kept []copies.Segment
	for _, s := range compared {
		if s.RowsDiffer() || !s.WasCompared() { // a task may have replaced the segment, or retention taken it
			s.SegmentMetadata, err = c.Pinot.SegmentMetadata(ctx, c.Look.Table, s.Name)
		}
		switch {
		case errors.Is(err, pinot.ErrNotFound):
			err = nil
		case err != nil:
			return nil, err
		default:
			kept = append(kept, s)
		}
	}
	return kept, nil
}

// A question narrows what the replicas add up. See pinot.DigestQuery.
type question struct {
	onlyCount, onlyValid bool
	firstRows            map[string]int64
}

// ask returns a copy of the segments, with what their replicas have answered.
func (c *Comparer) ask(ctx context.Context, segments []copies.Segment, q question) ([]copies.Segment, error) {
	if len(segments) > 0 && c.Shape == nil {
		shape, err := c.Pinot.Shape(ctx, c.Look.Table)
		if err != nil {
			return nil, err
		}
		c.Shape = &shape
	}
	segments = slices.Clone(segments)
	for rest := segments; len(rest) > 0; {
		batch, rows := firstBatch(rest, c.Shape.Summed.MostRows())
		rest = rest[len(batch):]
		query := pinot.DigestQuery{OnlyValid: q.onlyValid, FirstRows: q.firstRows}
		if !q.onlyCount {
			query.Columns = c.Shape.Summed.For(rows)
		}
		started := time.Now()
		if err := c.askBatch(ctx, batch, query); err != nil {
			c.Shape = nil // a column may have gone
			return nil, err
		}
		if c.Rests && len(rest) > 0 {
			sleep.For(ctx, time.Since(started))
		}
	}
	return segments, nil
}

// firstBatch puts small segments together, and gives a large one a query of its own.
func firstBatch(segments []copies.Segment, mostRows int64) (batch []copies.Segment, rows int64) {
	const mostSegments = 50
	n := 1
	rows = segments[0].Rows
	for n < min(len(segments), mostSegments) && rows+segments[n].Rows <= mostRows {
		rows += segments[n].Rows
		n++
	}
	return segments[:n], rows
}

func (c *Comparer) askBatch(ctx context.Context, batch []copies.Segment, query pinot.DigestQuery) error {
	var served []pinot.Segment
	for _, s := range batch {
		served = append(served, pinot.Segment{Name: s.Name, Replicas: s.External})
	}
	answers := map[string][]pinot.Digest{}
	reach, err := newCensus(c.Pinot, c.Look, *c.Shape).askEveryReplica(ctx, served, func(names []string) (map[string]string, error) {
		query.Segments = names
		digests, err := c.Pinot.Digests(ctx, c.Look.Table, query)
		hosts := map[string]string{}
		for name, digest := range digests {
			hosts[name] = digest.Host
			if !slices.Contains(answers[name], digest) {
				answers[name] = append(answers[name], digest)
			}
		}
		if _, isMissing := errors.AsType[*pinot.MissingError](err); isMissing { // that replica has yet to answer
			return hosts, nil
		}
		return hosts, err
	})
	for i, s := range batch {
		isAway := func(server string) bool { return c.Look.Servers[server].Down || c.Look.Servers[server].Restarting }
		away := len(where(s.ServersWith(pinot.Online), isAway)) // the census does not wait for those
		batch[i].Comparison = copies.Comparison{Digests: answers[s.Name], Unseen: reach[s.Name].Unseen + away}
	}
	return err
}

// Suspects returns some finished segments of which a replica has another number of rows than was committed.
// It reads no row, so it can cover a whole history. The broker does not say whom it asked, so it may miss one.
func (c *Comparer) Suspects(ctx context.Context, segments []copies.Segment) ([]copies.Segment, error) {
	const namesPerQuery = 1000
	// A replica of a whole segment can only be poorer, so a richer replica of another must not be in the same total.
	whole := where(segments, copies.Segment.HasRowForEachOffset)
	others := where(segments, func(s copies.Segment) bool { return !s.HasRowForEachOffset() })
	var suspects []copies.Segment
	for _, some := range slices.AppendSeq(slices.Collect(slices.Chunk(whole, namesPerQuery)), slices.Chunk(others, namesPerQuery)) {
		var err error
		if suspects, err = c.addSuspects(ctx, suspects, some); err != nil {
			return suspects, err
		}
	}
	return suspects, nil
}

func (c *Comparer) addSuspects(ctx context.Context, suspects, segments []copies.Segment) ([]copies.Segment, error) {
	if len(suspects) >= copies.MostAtOnce {
		return suspects, nil
	}
	agrees, err := c.totalAgrees(ctx, segments)
	if err != nil || agrees {
		return suspects, err
	}
	if len(segments) == 1 {
		return append(suspects, segments[0]), nil
	}
	// Both halves may have reached only the replica that is whole.
	const tries = 3
	before := len(suspects)
	leftOutBefore := c.leftOut
	for range tries {
		for half := range slices.Chunk(segments, (len(segments)+1)/2) {
			if suspects, err = c.addSuspects(ctx, suspects, half); err != nil {
				return suspects, err
			}
		}
		if len(suspects) > before || c.leftOut > leftOutBefore {
			return suspects, nil
		}
	}
	return suspects, errors.New("some segments had another total of rows than was committed, and asking again did not show which")
}

func (c *Comparer) totalAgrees(ctx context.Context, segments []copies.Segment) (bool, error) {
	const queriesPerReplica = 2
	var names []string
	var committed int64
	replicas := 0
	for _, s := range segments {
		names = append(names, s.Name)
		committed += s.Rows
		replicas = max(replicas, len(s.Ideal))
	}
	for range queriesPerReplica * replicas {
		rows, err := c.Pinot.TotalRows(ctx, c.Look.Table, names)
		if err == nil && rows == 0 && c.Look.Config.TasksRewriteSegments {
			c.leftOut++
			return true, nil
		}
		if err != nil || rows != committed {
			return false, err
		}
	}
	return true, nil
}
