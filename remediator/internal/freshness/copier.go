package freshness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"golang.org/x/time/rate"

	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

const (
	// roundTime is how long a copy goes on before the table, the gates and Pinot's progress are checked again.
	roundTime = 5 * time.Second
	// The copy stays at most this many rounds ahead of Pinot.
	roundsAhead  = 2
	waitingTime  = 15 * time.Second
	largestBatch = 5000
	// Pinot may read nothing for this long, as it does during a commit, before the copy is said to be waiting for it.
	pinotPatience = time.Minute
)

// A copier works through one table's open gaps, oldest first.
type copier struct {
	*Keeper
	table     string
	state     *tableState
	objection func() string
	logger    log.Logger

	writer  Writer // of writing; nil after any failure, as a new one ends the transaction that was open
	writing pinot.Stream
	limiter *rate.Limiter
}

// A waitReason is no failure. It says why a copy stands still.
type waitReason string

func (w waitReason) Error() string { return string(w) }

func (c *copier) run(ctx context.Context) {
	defer c.closeWriter()
	c.limiter = rate.NewLimiter(0, 0)
	for c.hasWork() {
		started := time.Now()
		before := offsetsToCopy(c.gaps())
		err := c.round(ctx)
		pause := roundTime - time.Since(started)
		if err != nil {
			c.closeWriter()
			pause = waitingTime
		}
		if ctx.Err() != nil {
			return
		}
		copied := before - offsetsToCopy(c.gaps())
		elapsed := max(roundTime, time.Since(started))
		c.noteRound(err, float64(copied)/elapsed.Seconds())
		sleep.For(ctx, pause)
	}
}

func (c *copier) hasWork() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state.copying = slices.ContainsFunc(c.state.ledger.Gaps, isOpen)
	if !c.state.copying {
		c.state.copyStatus = copyStatus{}
	}
	return c.state.copying
}

func (c *copier) gaps() []journal.Gap { return c.ledger(c.table).Gaps }

func (c *copier) noteRound(err error, speed float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := &c.state.copyStatus
	waiting := ""
	switch {
	case err != nil:
		waiting = err.Error()
		if waiting != p.waiting {
			level.Warn(c.logger).Log("msg", "The backfill is waiting", "reason", waiting)
		}
	case speed > 0 && p.speed == 0:
		p.speed = speed
	case speed >= 0 && offsetsToCopy(c.state.ledger.Gaps) > 0: // a new gap makes it negative
		p.speed += (speed - p.speed) / 4
	}
	p.waiting = waiting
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
	if err := c.noteLosses(ctx, clients.Kafka, config); err != nil {
		return err
	}
	backfill, objection := policy.BackfillStream(config, settings)
	if objection.Refusal != "" {
		return waitReason(objection.Detail)
	}
	offset, err := c.closeConsumed(ctx, clients, backfill)
	if err != nil {
		return err
	}
	if !c.world.Includes(c.table) {
		return waitReason("The remediator's table filters leave this table out.")
	}
	if objection := c.objection(); objection != "" {
		return waitReason(objection)
	}
	if err := c.prepareWriter(ctx, clients, backfill); err != nil {
		return err
	}
	batch := min(settings.BackfillRate, largestBatch)
	c.limiter.SetLimit(rate.Limit(settings.BackfillRate))
	c.limiter.SetBurst(batch)
	ahead := roundsAhead * int64(roundTime.Seconds()) * int64(settings.BackfillRate)
	for end := time.Now().Add(roundTime); time.Now().Before(end); {
		gaps := c.gaps()
		i := slices.IndexFunc(gaps, func(g journal.Gap) bool { return isOpen(g) && g.Next < g.To })
		tooFarAhead := slices.ContainsFunc(gaps, func(g journal.Gap) bool { return isOpen(g) && g.Copy.To-offset > ahead })
		if i < 0 || tooFarAhead {
			break
		}
		if err := c.copyBatch(ctx, clients.Kafka, config, gaps[i], batch); err != nil {
			return err
		}
	}
	return c.waitingForPinot()
}

// source returns where a gap's next record lies. It is read as Pinot would have read it, with or without aborted transactions.
func source(config pinot.TableConfig, g journal.Gap) (stream.Position, error) {
	s := config.StreamOf(g.Partition)
	if s.Topic != g.Topic {
		return stream.Position{}, waitReason(fmt.Sprintf("Gap %d is in topic %s, which the table no longer reads. Restore its stream, or dismiss the gap.", g.ID, g.Topic))
	}
	_, partition := config.Locate(g.Partition)
	return stream.Position{Brokers: s.Brokers, Topic: s.Topic, Partition: partition, Offset: g.Next, ReadCommitted: s.ReadCommitted}, nil
}

// noteLosses writes nothing to Kafka or Pinot, so it goes on behind closed gates.
func (c *copier) noteLosses(ctx context.Context, kafka Kafka, config pinot.TableConfig) error {
	topics := map[string]stream.Topic{}
	for _, g := range c.gaps() {
		if !isOpen(g) || g.Next == g.To || g.Pending != nil {
			continue
		}
		at, err := source(config, g)
		if _, read := topics[at.Topic]; err == nil && !read {
			topics[at.Topic], err = kafka.Topic(ctx, at.Brokers, at.Topic)
		}
		if err != nil {
			return err
		}
		if held, ok := topics[at.Topic].Partitions[at.Partition]; ok {
			err = c.edit(g.ID, func(g *journal.Gap) { lose(g, journal.Range{From: held.Start, To: held.End}, time.Now()) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// prepareWriter also learns what became of any batch that a crash or a failure left pending.
func (c *copier) prepareWriter(ctx context.Context, clients Clients, backfill pinot.Stream) error {
	pending := slices.ContainsFunc(c.gaps(), func(g journal.Gap) bool { return isOpen(g) && g.Pending != nil })
	sameTopic := c.writing.Topic == backfill.Topic && c.writing.Brokers == backfill.Brokers
	if c.writer != nil && sameTopic && !pending {
		return nil
	}
	c.closeWriter()
	// While the copy stood still, Pinot may have gone back to read a gap, or the table may have been made again.
	if err := c.scan(ctx, clients.Pinot, c.table); err != nil {
		return err
	}
	target, err := clients.Kafka.Describe(ctx, backfill.Brokers, backfill.Topic)
	if err == nil {
		err = target.fitForBackfill()
	}
	if err != nil {
		return err
	}
	c.writer, err = clients.Kafka.Writer(ctx, backfill.Brokers, backfill.Topic)
	if err != nil {
		return err
	}
	c.writing = backfill
	for _, g := range c.gaps() {
		if !isOpen(g) || g.Pending == nil {
			continue
		}
		committed, err := c.writer.Committed(ctx, g.Pending.Copy.To-1)
		if err != nil {
			return fmt.Errorf("cannot tell whether the last batch of gap %d was copied: %w", g.ID, err)
		}
		if err := c.edit(g.ID, func(g *journal.Gap) {
			if committed {
				commitBatch(g, time.Now())
			}
			g.Pending = nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// copyBatch writes records in a transaction, journals where they went, and only then commits.
func (c *copier) copyBatch(ctx context.Context, kafka Kafka, config pinot.TableConfig, g journal.Gap, most int) error {
	at, err := source(config, g)
	if err != nil {
		return err
	}
	records, next, err := kafka.Read(ctx, at, g.To, most)
	switch {
	case err != nil:
		return err
	case next == g.Next:
		return waitReason(fmt.Sprintf("Kafka gives nothing at offset %d of partition %d yet. A producer's transaction may be open there.", g.Next, g.Partition))
	case len(records) == 0:
		return c.edit(g.ID, func(g *journal.Gap) {
			g.Next = next
			g.Progressed = time.Now()
		})
	}
	if err := c.limiter.WaitN(ctx, len(records)); err != nil {
		return err
	}
	err = c.writer.Write(ctx, records, func(written journal.Range) error {
		return c.edit(g.ID, func(g *journal.Gap) {
			g.BackfillTopic = c.writing.Topic
			g.Pending = &journal.Batch{Next: next, Records: int64(len(records)), Copy: written}
		})
	})
	if err != nil {
		return err
	}
	return c.edit(g.ID, func(g *journal.Gap) { commitBatch(g, time.Now()) })
}

var errNotOpen = errors.New("the gap is no longer open")

// edit changes a gap, unless a person has dismissed it or its table has gone.
func (c *copier) edit(id int, change func(*journal.Gap)) error {
	return c.update(c.table, func(l *journal.Ledger) error {
		i := slices.IndexFunc(l.Gaps, func(g journal.Gap) bool { return g.ID == id && isOpen(g) })
		if i < 0 {
			return errNotOpen
		}
		change(&l.Gaps[i])
		return nil
	})
}
