package backfill

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/topics"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// shortPatience is how long a source may end before a gap does. A broker that has just lost its leadership can say so for a moment.
const shortPatience = time.Minute

// source returns where a gap's next record lies.
func source(config pinot.TableConfig, g journal.Gap) (stream.Position, error) {
	if config.StreamOf(g.Partition).Topic != g.Topic {
		return stream.Position{}, waitReason(fmt.Sprintf("Gap %d is in topic %s, which the table no longer reads. Restore its stream, or dismiss the gap.", g.ID, g.Topic))
	}
	return stream.PositionOf(config, g.Partition, g.Next), nil
}

// checkSources notes what the open gaps' topics no longer hold. It writes nothing to Kafka or Pinot, so it goes on behind closed gates.
func (c *copier) checkSources(ctx context.Context, kafka topics.Kafka, config pinot.TableConfig) error {
	views := map[string]topics.View{}
	var short []journal.Gap
	for _, g := range c.gaps() {
		if !g.IsOpen() || g.Next == g.To {
			continue
		}
		at, err := source(config, g)
		if err != nil {
			return err
		}
		topic, read := views[at.Topic]
		if !read {
			topic, err = topics.Read(ctx, kafka, config.StreamOf(g.Partition))
			if err != nil {
				return err
			}
			views[at.Topic] = topic
		}
		held := topic.Held[at.Partition]
		remade := journal.TopicIDsDiffer(g.TopicID, topic.ID)
		if remade { // it has other records at the same offsets
			held.From = g.To
		}
		if !remade && held.To < g.To {
			short = append(short, g)
			continue
		}
		err = c.keeper.UpdateOpenGap(ctx, c.table, g.ID, func(g *journal.Gap) {
			g.TopicID = cmp.Or(g.TopicID, topic.ID)
			lose(g, held.From, time.Now())
		})
		if err != nil {
			return err
		}
	}
	return c.awaitShortSources(ctx, short)
}

// awaitShortSources holds the copy up while a source ends before its gap. If that lasts, a person decides: nothing is given up on it.
func (c *copier) awaitShortSources(ctx context.Context, short []journal.Gap) error {
	if len(short) == 0 {
		c.shortSince = time.Time{}
		return nil
	}
	describe := func(g journal.Gap) string {
		return fmt.Sprintf("Kafka says that partition %d of %s ends before gap %d does.", g.Partition, g.Topic, g.ID)
	}
	if c.shortSince.IsZero() {
		c.shortSince = time.Now()
	}
	if time.Since(c.shortSince) < shortPatience {
		return waitReason(describe(short[0]))
	}
	for _, g := range short {
		reason := describe(g) + " If the topic was made again or cut short, dismiss the gap. If not, " + command.Backfill(g.Table, g.ID) + " takes it up again."
		if err := c.keeper.UpdateOpenGap(ctx, c.table, g.ID, func(g *journal.Gap) { g.StopCopy(reason) }); err != nil {
			return err
		}
	}
	c.shortSince = time.Time{}
	return nil
}

// lose gives up what has no copy of a gap's offsets below start, where the stream now begins.
func lose(g *journal.Gap, start int64, now time.Time) {
	expired := offsets.Range{From: g.Next, To: min(start, g.To)}
	for _, part := range expired.Without(g.CopiedAhead...) {
		g.Lost = g.Lost.With(part)
		g.Advance(part.To, now)
	}
}
