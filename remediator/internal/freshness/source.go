package freshness

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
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
	return positionIn(config, g.Partition, g.Next), nil
}

// positionIn takes Pinot's id of a partition. That is read as Pinot would have read it, with or without aborted transactions.
func positionIn(config pinot.TableConfig, id int, offset int64) stream.Position {
	s := config.StreamOf(id)
	_, partition := config.Locate(id)
	return stream.Position{Brokers: s.Brokers, Topic: s.Topic, Partition: partition, Offset: offset, ReadCommitted: s.ReadCommitted}
}

// checkSources notes what the open gaps' topics no longer hold. It writes nothing to Kafka or Pinot, so it goes on behind closed gates.
func (c *copier) checkSources(ctx context.Context, kafka Kafka, config pinot.TableConfig) error {
	topics := map[string]topicView{}
	var short []journal.Gap
	for _, g := range c.gaps() {
		if !isOpen(g) || g.Next == g.To {
			continue
		}
		at, err := source(config, g)
		if err != nil {
			return err
		}
		topic, read := topics[at.Topic]
		if !read {
			topic, err = readTopic(ctx, kafka, config.StreamOf(g.Partition))
			if err != nil {
				return err
			}
			topics[at.Topic] = topic
		}
		held := topic.held[at.Partition]
		remade := idsDiffer(g.TopicID, topic.ID)
		if remade { // it has other records at the same offsets
			held.Start = g.To
		}
		if !remade && held.End < g.To {
			short = append(short, g)
			continue
		}
		err = c.edit(ctx, g.ID, func(g *journal.Gap) {
			g.TopicID = cmp.Or(g.TopicID, topic.ID)
			lose(g, held.Start, time.Now())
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
		if err := c.edit(ctx, g.ID, func(g *journal.Gap) { stopCopy(g, reason) }); err != nil {
			return err
		}
	}
	c.shortSince = time.Time{}
	return nil
}
