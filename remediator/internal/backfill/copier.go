// Package backfill gives a table its backfill stream, and copies the ledger's open gaps to it, each record exactly once.
package backfill

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"golang.org/x/time/rate"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
	"github.com/pinot-guard/pinot-guard/remediator/internal/topics"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	// roundTime is how long a copy goes on before the table, the gates and Pinot's progress are checked again.
	roundTime = 5 * time.Second
	// The copy stays at most this many rounds ahead of Pinot.
	roundsAhead       = 2
	waitingTime       = 15 * time.Second
	mostRecordsAtOnce = 5000
	// Pinot may read nothing for this long, as it does during a commit, before the copy is said to be waiting for it.
	pinotPatience = time.Minute
)

// A Gate is what the copiers need of the engine.
type Gate interface {
	// CopyObjection says why nothing of a table may be copied just now, or is empty.
	CopyObjection(table string) string
}

// World is what the copiers work with.
type World struct {
	Clients  func() ledger.Clients
	Settings func() config.Remediation
	Includes func(table string) bool
	Gate     Gate
	Logger   log.Logger
}

// Run keeps one copier at work for each table that has an open gap, until ctx ends.
func Run(ctx context.Context, keeper *ledger.Keeper, world World) {
	atWork := map[string]bool{}
	finished := make(chan string)
	for ctx.Err() == nil {
		for _, table := range keeper.Tables() {
			if atWork[table] || !keeper.Ledger(table).HasOpenGap() {
				continue
			}
			atWork[table] = true
			c := &copier{world: world, keeper: keeper, table: table, logger: log.With(world.Logger, "table", table), limiter: rate.NewLimiter(0, 0)}
			go func() {
				c.run(ctx)
				finished <- table
			}()
		}
		select {
		case <-ctx.Done():
		case <-keeper.Changed():
		case table := <-finished:
			delete(atWork, table)
		}
	}
	for range atWork {
		<-finished
	}
}

// A copier works through one table's open gaps, oldest first. Only its own goroutine touches it.
type copier struct {
	world  World
	keeper *ledger.Keeper
	table  string
	logger log.Logger

	status  ledger.CopyStatus
	writer  topics.Writer // of writing; nil after any failure, as a new one ends the transaction that was open
	writing pinot.Stream
	limiter *rate.Limiter

	anotherWrote time.Time // when the backfill topic last had a copy that was new to the journal
	shortSince   time.Time // since when a source has ended before its gap, or zero
}

// A waitReason is no failure. It says why a copy stands still.
type waitReason string

func (w waitReason) Error() string { return string(w) }

// run returns when no gap is open.
func (c *copier) run(ctx context.Context) {
	defer c.closeWriter()
	defer c.keeper.NoteCopy(c.table, ledger.CopyStatus{})
	for c.ledger().HasOpenGap() {
		started := time.Now()
		before := c.ledger().OffsetsToCopy()
		err := c.round(ctx)
		err = cmp.Or(err, c.keeper.Announce(ctx, c.table))
		pause := roundTime - time.Since(started)
		if err != nil {
			c.closeWriter()
			pause = waitingTime
		}
		if ctx.Err() != nil {
			return
		}
		copied := before - c.ledger().OffsetsToCopy()
		elapsed := max(roundTime, time.Since(started))
		c.noteRound(err, float64(copied)/elapsed.Seconds())
		sleep.For(ctx, pause)
	}
}

func (c *copier) ledger() journal.Ledger { return c.keeper.Ledger(c.table) }

func (c *copier) gaps() []journal.Gap { return c.ledger().Gaps }

func (c *copier) update(ctx context.Context, change func(*journal.Ledger)) error {
	return c.keeper.Update(ctx, c.table, func(l *journal.Ledger) error {
		change(l)
		return nil
	})
}

func (c *copier) noteRound(err error, speed float64) {
	waiting := ""
	switch {
	case err != nil:
		waiting = err.Error()
		if waiting != c.status.Waiting {
			level.Warn(c.logger).Log("msg", "The backfill is waiting", "reason", waiting)
		}
	case speed > 0 && c.status.Speed == 0:
		c.status.Speed = speed
	case speed >= 0 && c.ledger().OffsetsToCopy() > 0: // a new gap makes it negative
		c.status.Speed += (speed - c.status.Speed) / 4
	}
	c.status.Waiting = waiting
	c.keeper.NoteCopy(c.table, c.status)
}

func (c *copier) closeWriter() {
	if c.writer != nil {
		c.writer.Close()
		c.writer = nil
	}
}

// round checks everything afresh, closes what Pinot has consumed, and copies for a while.
func (c *copier) round(ctx context.Context) error {
	clients := c.world.Clients()
	settings := c.world.Settings().For(c.table)
	if clients.Kafka == nil {
		return waitReason(policy.WithoutKafka.Detail)
	}
	config, err := clients.Pinot.TableConfig(ctx, c.table)
	if err != nil {
		return err
	}
	if objection := topics.LeftOut(clients.Kafka, config); objection.Refusal != "" {
		return waitReason(objection.Detail)
	}
	// A gap that is opened during the round waits for the next, which checks its source and its copies.
	wasOpen := map[int]bool{}
	for _, g := range c.gaps() {
		wasOpen[g.ID] = g.IsOpen()
	}
	if err := c.keeper.StopRefilledHoles(ctx, c.table); err != nil {
		return err
	}
	if err := c.checkSources(ctx, clients.Kafka, config); err != nil {
		return err
	}
	backfill, objection := policy.BackfillStream(c.table, config, settings)
	if objection.Refusal != "" {
		return waitReason(objection.Detail)
	}
	offset, err := c.follow(ctx, clients, backfill)
	if err != nil {
		return err
	}
	if !c.world.Includes(c.table) {
		return waitReason("The remediator's table filters leave this table out.")
	}
	if objection := c.world.Gate.CopyObjection(c.table); objection != "" {
		return waitReason(objection)
	}
	limit := offset + roundsAhead*int64(roundTime.Seconds())*int64(settings.BackfillRate)
	if _, hasNext := nextToCopy(c.gaps(), limit); !hasNext || c.givingWay() {
		return c.waitingForPinot()
	}
	if err := c.prepareWriter(ctx, clients, backfill); err != nil {
		return err
	}
	most := min(settings.BackfillRate, mostRecordsAtOnce)
	c.limiter.SetLimit(rate.Limit(settings.BackfillRate))
	c.limiter.SetBurst(most)
	for end := time.Now().Add(roundTime); time.Now().Before(end); {
		g, hasNext := nextToCopy(c.gaps(), limit)
		if !hasNext || !wasOpen[g.ID] {
			break
		}
		if err := c.copyNext(ctx, clients.Kafka, config, g, most); err != nil {
			return err
		}
	}
	if c.ledger().OffsetsToCopy() == 0 { // the last spacer must follow at once, or Kafka may begin a log segment before it
		c.closeWriter()
	}
	return c.waitingForPinot()
}

// nextToCopy returns the oldest gap that has offsets to copy, unless the copies have passed limit in the backfill topic.
func nextToCopy(gaps []journal.Gap, limit int64) (journal.Gap, bool) {
	i := slices.IndexFunc(gaps, func(g journal.Gap) bool { return g.IsOpen() && g.Next < g.To })
	tooFarAhead := slices.ContainsFunc(gaps, func(g journal.Gap) bool { return g.IsOpen() && g.Copy.To > limit })
	if i < 0 || tooFarAhead {
		return journal.Gap{}, false
	}
	return gaps[i], true
}

// prepareWriter cuts off any other writer, and only then reads the last of what has been committed.
func (c *copier) prepareWriter(ctx context.Context, clients ledger.Clients, backfill pinot.Stream) error {
	sameStream := c.writing.Topic == backfill.Topic && c.writing.Brokers == backfill.Brokers
	if c.writer != nil && sameStream {
		return nil
	}
	c.closeWriter()
	// While the copy stood still, Pinot may have gone back to read a gap, or the table may have been made again.
	if _, err := c.keeper.Scan(ctx, c.table); err != nil {
		return err
	}
	target, err := clients.Kafka.Describe(ctx, backfill.Brokers, backfill.Topic)
	if err != nil {
		return err
	}
	if err := topics.FitForCopies(target); err != nil {
		return err
	}
	writer, err := clients.Kafka.Writer(ctx, backfill.Brokers, backfill.Topic)
	if err != nil {
		return err
	}
	topic, err := topics.Read(ctx, clients.Kafka, backfill)
	if err == nil {
		err = c.catchUp(ctx, clients.Kafka, backfill, topic)
	}
	// Whoever wrote last has been cut off, so there is nobody to give way to.
	c.anotherWrote = time.Time{}
	c.writer = writer
	c.writing = backfill
	return err
}

// copyNext writes a gap's next records, with their origins, in one transaction.
func (c *copier) copyNext(ctx context.Context, kafka topics.Kafka, config pinot.TableConfig, g journal.Gap, most int) error {
	if g.Pending != nil {
		return waitReason(fmt.Sprintf("Topic %s does not show yet whether the last batch of gap %d was committed. If this lasts, it has been made again. %s",
			c.writing.Topic, g.ID, ledger.HowToVouch(g)))
	}
	at, err := source(config, g)
	if err != nil {
		return err
	}
	records, next, err := kafka.Read(ctx, at, uncopied(g).To, most)
	switch {
	case err != nil:
		return err
	case next == g.Next:
		return waitReason(fmt.Sprintf("Kafka gives nothing at offset %d of partition %d yet. A producer's transaction may be open there.", g.Next, g.Partition))
	case len(records) == 0:
		return c.keeper.UpdateOpenGap(ctx, c.table, g.ID, func(g *journal.Gap) { g.Advance(next, time.Now()) })
	}
	copies := markedCopies(g, records)
	if n := topics.Fitting(copies, c.writing.FetchBytes); n < len(copies) {
		copies = copies[:n]
		next = records[n].Offset
	}
	if err := c.limiter.WaitN(ctx, len(copies)); err != nil {
		return err
	}
	pending := journal.Transaction{From: g.Next, Next: next, Records: int64(len(copies))}
	err = c.writer.Write(ctx, copies, func(written offsets.Range) error {
		pending.Copy = written
		if err := confirmUnwritten(ctx, kafka, c.writing, offsets.Range{From: g.Checked.Offset, To: written.From}); err != nil {
			return err
		}
		return c.notePending(ctx, g, pending)
	})
	if err != nil {
		return err
	}
	return c.count(ctx, newStretch(g.Checked, pending.Copy.To, copies))
}

// notePending writes a transaction down before it is committed. It fails if the gap is no longer what it was read for.
func (c *copier) notePending(ctx context.Context, g journal.Gap, pending journal.Transaction) error {
	return c.keeper.Update(ctx, c.table, func(l *journal.Ledger) error {
		stored := l.Gap(g.ID)
		if stored == nil || !stored.IsOpen() {
			return ledger.ErrNotOpen
		}
		if stored.Next != g.Next || stored.Checked != g.Checked {
			return fmt.Errorf("gap %d changed while a batch was being written", g.ID)
		}
		stored.BackfillTopic = c.writing.Topic
		stored.Pending = &pending
		return nil
	})
}

// uncopied returns the first of a gap's stretches that have no copy.
func uncopied(g journal.Gap) offsets.Range {
	if len(g.CopiedAhead) > 0 {
		return offsets.Range{From: g.Next, To: g.CopiedAhead[0].From}
	}
	return offsets.Range{From: g.Next, To: g.To}
}
