package backfill

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/copymark"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
)

// The backfill topic, and not the journal, says how far a copy has come. A gap is copied only while its Checked
// has reached the topic's end, and Checked passes an offset only if it is known what was committed there:
// nothing, a copy with its origin, or a copy that the first release wrote down in this journal.

// unmarkedCopies returns where the journal knows a topic to hold copies without an origin, each with the transaction marker after it.
func unmarkedCopies(l *journal.Ledger, topic string) (known []offsets.Range) {
	for _, g := range l.Gaps {
		for _, r := range g.Unmarked {
			if g.BackfillTopic == topic && r.Size() > 0 {
				known = append(known, offsets.Range{From: r.From, To: r.To + 1})
			}
		}
	}
	return known
}

// startChecks brings the Checked of each open gap to where the backfill topic now starts, or further.
func startChecks(l *journal.Ledger, start journal.Position) {
	known := unmarkedCopies(l, start.Topic)
	for i := range l.Gaps {
		g := &l.Gaps[i]
		if !g.IsOpen() {
			continue
		}
		if g.Checked.Topic == "" {
			g.Checked = journal.Position{Topic: start.Topic, Offset: l.EarliestCopy(*g, start.Topic)}
		}
		nothingToRepeat := g.Next == g.To && g.Copy.Size() == 0
		if nothingToRepeat && !g.Checked.SameTopic(start) {
			g.Checked = start
			g.Pending = nil
		}
		if !g.Checked.SameTopic(start) {
			leaveUnproved(g, fmt.Sprintf("The backfill topic %s has been replaced since this gap began, and the old one may have held copies of it.", g.Checked.Topic))
			continue
		}
		expired := offsets.Range{From: max(g.Checked.Offset, g.Vouched), To: start.Offset}
		pendingExpired := g.Pending != nil && g.Pending.Copy.To <= start.Offset
		mayHaveHeldCopies := pendingExpired || len(expired.Without(known...)) > 0
		if mayHaveHeldCopies && g.Next < g.To {
			leaveUnproved(g, fmt.Sprintf("Topic %s has dropped its records below offset %d, and they may have been copies of this gap.", start.Topic, start.Offset))
			continue
		}
		if pendingExpired { // all of the gap counts as lost already
			g.Pending = nil
		}
		g.Checked.TopicID = cmp.Or(g.Checked.TopicID, start.TopicID)
		g.Checked.Offset = max(g.Checked.Offset, start.Offset)
	}
}

func leaveUnproved(g *journal.Gap, why string) {
	g.StopCopy(why + " Another copy could repeat records. " + ledger.HowToVouch(*g))
	g.Unproved = true
}

// A stretch is a part of the backfill topic, and all that was committed there.
type stretch struct {
	from   journal.Position
	to     int64
	copies []foundCopy
}

type foundCopy struct {
	offset int64 // in the backfill topic
	marked bool
	origin copymark.Mark
}

func newStretch(from journal.Position, to int64, records []*kgo.Record) stretch {
	s := stretch{from: from, to: to}
	for _, record := range records {
		if copymark.IsSpacer(record) {
			continue
		}
		origin, marked := copymark.Of(record)
		s.copies = append(s.copies, foundCopy{offset: record.Offset, marked: marked, origin: origin})
	}
	return s
}

func isPending(g *journal.Gap, offset int64) bool {
	return g.Pending != nil && g.Pending.Copy.Has(offset)
}

// countStretch counts a stretch's copies towards each gap whose Checked lies in it.
// That includes those which are not open, as a person may open them after the stretch has expired.
func countStretch(l *journal.Ledger, s stretch, now time.Time) {
	known := unmarkedCopies(l, s.from.Topic)
	for i := range l.Gaps {
		g := &l.Gaps[i]
		reached := g.Checked.SameTopic(s.from) && offsets.Range{From: s.from.Offset, To: s.to}.Has(g.Checked.Offset)
		if !reached || g.IsFinished() {
			continue
		}
		doubt := countCopies(g, s, known, now)
		if doubt != "" && g.IsOpen() {
			leaveUnproved(g, fmt.Sprintf("From offset %d on, topic %s %s", g.Checked.Offset, s.from.Topic, doubt))
		}
		if g.Pending != nil && g.Pending.Copy.To <= g.Checked.Offset { // it was rolled back
			g.Pending = nil
		}
	}
}

// countCopies moves a gap's Checked to the stretch's end, or else to the first record that could be a copy of it and cannot be counted.
// It then says what is wrong with that record.
func countCopies(g *journal.Gap, s stretch, known []offsets.Range, now time.Time) (doubt string) {
	for _, c := range s.copies {
		switch {
		case c.offset < g.Checked.Offset:
		case isPending(g, c.offset):
			if c.offset == g.Pending.Copy.To-1 {
				commitPending(g, now)
			}
		case c.marked && !isCopyOf(c.origin, g):
		case c.marked && !journal.TopicIDsDiffer(c.origin.TopicID, g.TopicID):
			g.BackfillTopic = s.from.Topic
			countCopy(g, c, now)
		case c.offset < g.Vouched, g.Next == g.To:
		case c.marked:
			g.Checked.Offset = c.offset
			return fmt.Sprintf("has copies of the same offsets from another topic named %s. The gap may belong to that one.", g.Topic)
		case !slices.ContainsFunc(known, func(r offsets.Range) bool { return r.Has(c.offset) }):
			g.Checked.Offset = c.offset
			return "has records that do not say where they came from, and that this journal does not know. The first release may have copied them from this gap."
		}
	}
	g.Checked.Offset = s.to
	return ""
}

// countCopy counts a copy that this journal had no record of.
func countCopy(g *journal.Gap, c foundCopy, now time.Time) {
	if g.Copy.Size() == 0 {
		g.Copy.From = c.offset
	}
	g.Copy.To = max(g.Copy.To, c.offset+1)
	g.Records++
	copied := c.origin.Within(g.Range)
	regain(g, copied)
	g.CopiedAhead = g.CopiedAhead.With(copied)
	g.Advance(g.Next, now)
}

// isCopyOf goes by the topic's name alone.
func isCopyOf(origin copymark.Mark, g *journal.Gap) bool {
	return origin.Partition == g.Partition && origin.Topic == g.Topic && origin.Overlaps(g.Range)
}

// markedCopies returns the copies of a gap's next records.
func markedCopies(g journal.Gap, records []*kgo.Record) []*kgo.Record {
	copies := make([]*kgo.Record, len(records))
	from := g.Next
	for i, r := range records {
		mark := copymark.Mark{Topic: g.Topic, TopicID: g.TopicID, Partition: g.Partition, Range: offsets.Range{From: from, To: r.Offset + 1}}
		headers := append(slices.Clip(r.Headers), mark.Header())
		copies[i] = &kgo.Record{Key: r.Key, Value: r.Value, Headers: headers, Timestamp: r.Timestamp}
		from = mark.To
	}
	return copies
}

// regain takes offsets out of a gap's losses, as they turn out to have been copied before retention reached them.
func regain(g *journal.Gap, copied offsets.Range) {
	var lost []offsets.Range
	for _, r := range g.Lost {
		lost = append(lost, r.Without(copied)...)
	}
	g.Lost = lost
}

// commitPending counts a gap's pending transaction as copied.
func commitPending(g *journal.Gap, now time.Time) {
	pending := g.Pending
	if g.Copy.Size() == 0 {
		g.Copy = pending.Copy
	}
	g.Copy.To = max(g.Copy.To, pending.Copy.To)
	g.Records += pending.Records
	regain(g, offsets.Range{From: pending.From, To: pending.Next})
	g.Advance(pending.Next, now)
	g.Pending = nil
}
