package backfill

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

var runs = flag.Int("runs", 100, "how many seeds TestSimulation tries")

// A score shows that the simulation has met what it is meant to try.
type score struct {
	kills, lostReplies, failedReads, shortReads, expiries int
	restored, lost, seconds, upgrades, vouched            int
	deletions, holesCopied                                int
	recordsCopied, recordsLost, recordsLeft               int
}

// chaos judges by what the backfill topic holds and by what people were told, not by any journal.
type chaos struct {
	*world
	score  *score
	random *rand.Rand

	skipped      [2]int64 // by partition. Every record of a source is skipped
	expired      [2]int64
	snapshots    []map[string]journal.Ledger
	seenByPerson [2][]offsets.Range
	// leftInHoles is what lies below a person's --from in a hole. A hole can span several gaps, so its copies need not begin at its start.
	leftInHoles [2][]offsets.Range

	hasSecond bool
}

func TestSimulation(t *testing.T) {
	var total score
	for seed := range uint64(*runs) {
		run(t, fmt.Sprint("seed ", seed), func(w *world) {
			c := &chaos{world: w, score: &total, random: rand.New(rand.NewPCG(seed, 0))}
			c.startFailures(rand.New(rand.NewPCG(seed, 1)))
			if seed%3 == 0 {
				c.playFirstRelease()
			}
			for range 25 {
				c.act()
				if seed%2 == 1 && c.random.IntN(4) == 0 {
					c.deleteASegment()
				}
				c.waitAWhile()
			}
			c.calmDown()
			c.judge()
		})
	}
	t.Logf("%d runs: %+v", *runs, total)
	met := min(total.kills, total.lostReplies, total.failedReads, total.shortReads, total.restored, total.lost, total.seconds, total.upgrades, total.vouched, total.holesCopied, total.recordsLost)
	if met == 0 && *runs >= 100 {
		t.Error("some kind of trouble never happened")
	}
}

// startFailures takes a generator of its own, which is used under the world's lock.
func (c *chaos) startFailures(random *rand.Rand) {
	c.locked(func() {
		c.mishap = func() error {
			switch random.IntN(80) {
			case 0:
				c.score.kills++
				return errKilled
			case 1, 2:
				c.score.lostReplies++
				return errNetwork
			}
			return nil
		}
		c.readFails = func() bool {
			fails := random.IntN(60) == 0
			if fails {
				c.score.failedReads++
			}
			return fails
		}
	})
}

func (c *chaos) act() {
	partition := c.random.IntN(2)
	switch c.random.IntN(15) {
	case 0, 1, 2:
		c.skipSome(partition)
	case 3, 4, 5:
		c.restart()
	case 6:
		c.snapshots = append(c.snapshots, c.snapshot())
	case 7:
		if len(c.snapshots) > 0 {
			c.score.restored++
			c.restore(c.snapshots[c.random.IntN(len(c.snapshots))])
		}
	case 8:
		c.score.lost++
		c.restore(nil)
	case 9:
		if !c.hasSecond {
			c.score.seconds++
			c.hasSecond = true
			c.startAnother()
		}
	case 10:
		c.score.expiries++
		c.expired[partition] += c.random.Int64N(c.skipped[partition] - c.expired[partition] + 1)
		c.DeleteRecords(partition, c.expired[partition])
	case 11:
		c.expireConsumedCopies()
	case 12:
		c.score.shortReads++
		topic := fmt.Sprint("orders/", c.random.IntN(2))
		reads := 1 + c.random.IntN(4)
		by := 1 + c.random.Int64N(500)
		c.locked(func() {
			c.shortReads[topic] = reads
			c.shortBy = by
		})
	default:
		c.askForBackfills()
	}
}

// deleteASegment takes one from the middle of a partition, which turns the gaps on both sides of it into a hole.
func (c *chaos) deleteASegment() {
	partition := c.random.IntN(2)
	if newest := c.Records(partition).Sequence; newest > 1 {
		c.score.deletions++
		c.DeleteSegment(partition, 1+c.random.IntN(newest-1))
	}
}

func (c *chaos) expireConsumedCopies() {
	var end int64
	c.locked(func() { end = int64(len(c.topic)) - c.uncommitted() })
	c.wait(3 * time.Second) // Pinot reads faster than the copy writes
	c.DeleteRecords(backfillPartition, end)
}

func (c *chaos) waitAWhile() { c.wait(time.Duration(c.random.IntN(20_000)) * time.Millisecond) }

func (c *chaos) skipSome(partition int) {
	n := 1 + c.random.Int64N(1500)
	c.Produce(partition, n)
	c.Jump(partition)
	c.skipped[partition] += n
	_, _ = c.keeper.Scan(c.Context(), "orders") // or else the next scan finds it
}

// playFirstRelease leaves copies without origins, a journal that may be in mid-copy, and snapshots of it.
func (c *chaos) playFirstRelease() {
	c.score.upgrades++
	for range 3 {
		c.snapshots = append(c.snapshots, inFirstFormat(c.snapshot()))
		c.skipSome(c.random.IntN(2))
		c.waitAWhile()
	}
	c.restore(c.asFirstRelease())
}

// askForBackfills is a person who asks for every reported gap without a thought.
func (c *chaos) askForBackfills() {
	for _, r := range c.keeper.Reports("orders") {
		if r.State == journal.GapReported {
			_, _ = c.keeper.Backfill(c.Context(), "orders", r.ID) // judge sees what comes of it
		}
	}
}

// calmDown ends the failures, and has a person follow the advice of each gap that is left to them.
func (c *chaos) calmDown() {
	c.locked(func() {
		c.mishap = nil
		c.readFails = nil
		clear(c.shortReads)
	})
	c.restart().wait(4 * time.Minute)
	c.askForBackfills()
	c.wait(4 * time.Minute)
	counts := c.countCopies()
	for _, r := range c.keeper.Reports("orders") {
		if !r.Unproved {
			continue
		}
		c.score.vouched++
		from := r.Next
		for offset := r.Next; offset < r.To; offset++ {
			if counts[r.Partition][offset] > 0 {
				from = offset + 1
			}
		}
		// The person has seen what Pinot lacks below that offset.
		c.seenByPerson[r.Partition] = append(c.seenByPerson[r.Partition], span(r.Next, from))
		if r.Is(journal.KindHole) {
			c.leftInHoles[r.Partition] = append(c.leftInHoles[r.Partition], span(r.Next, from))
		}
		_, err := c.keeper.BackfillFrom(c.Context(), "orders", r.ID, from)
		c.must(err)
	}
	c.wait(4 * time.Minute)
}

func (c *chaos) countCopies() (counts [2][]int) {
	for partition := range counts {
		counts[partition] = make([]int, c.skipped[partition])
	}
	for _, value := range c.copies() {
		before, after, _ := strings.Cut(value, "@")
		partition, partitionErr := strconv.Atoi(before)
		offset, offsetErr := strconv.Atoi(after)
		c.must(errors.Join(partitionErr, offsetErr))
		counts[partition][offset]++
	}
	return counts
}

func (c *chaos) judge() {
	for _, r := range c.keeper.Reports("orders") {
		if !r.Settled() {
			c.Errorf("a gap is unsettled: %+v", r)
		}
		if r.Is(journal.KindHole) && r.Records > 0 {
			c.score.holesCopied++
		}
	}
	announced := c.seenByPerson
	c.locked(func() {
		for _, g := range c.notices {
			announced[g.Partition] = append(announced[g.Partition], g.Lost...)
		}
	})
	for partition, counts := range c.countCopies() {
		for i, n := range counts {
			offset := int64(i)
			switch {
			case n == 1:
				c.score.recordsCopied++
			case n > 1:
				c.Fatalf("record %d@%d was copied %d times", partition, offset, n)
			case slices.ContainsFunc(c.leftInHoles[partition], func(r offsets.Range) bool { return r.Has(offset) }):
				c.score.recordsLeft++
			case offset >= c.expired[partition]:
				c.Fatalf("record %d@%d is still in the source, and was not copied: %+v", partition, offset, c.keeper.Reports(""))
			case !slices.ContainsFunc(announced[partition], func(r offsets.Range) bool { return r.Has(offset) }):
				c.Fatalf("record %d@%d is lost, and nobody was told: %+v", partition, offset, c.keeper.Reports(""))
			default:
				c.score.recordsLost++
			}
		}
	}
}
