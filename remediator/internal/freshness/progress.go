package freshness

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/copymark"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// The backfill topic, and not the journal, says how far a copy has come. A gap is copied only while its Checked
// has reached the topic's end, and Checked passes an offset only if it is known what was committed there:
// nothing, a copy with its origin, or a copy that the first release wrote down in this journal.

// upgraded notes where the first release wrote a ledger's copies. They have no origin, so only this journal knows them.
func upgraded(l journal.Ledger) journal.Ledger {
	l = l.Clone()
	for i := range l.Gaps {
		g := &l.Gaps[i]
		if g.BackfillTopic == "" || g.Checked.Topic != "" {
			continue
		}
		g.Unmarked = []journal.Range{g.Copy}
		if g.Pending != nil {
			g.Unmarked = append(g.Unmarked, g.Pending.Copy)
			g.Pending = &journal.Batch{From: g.Next, Next: g.Pending.Next, Records: g.Pending.Records, Copy: g.Pending.Copy}
		}
		g.Checked = journal.Position{Topic: g.BackfillTopic, Offset: max(g.Copy.To, earliestCopy(l, *g, g.BackfillTopic))}
	}
	return l
}

// earliestCopy returns an offset below which a gap has no copy, for one that was found without the topic's end being known.
// The segments are searched just before a gap closes, so one that was found later did not exist then.
// That does not hold for a hole, which can span an old gap that has been copied and has left the ledger.
func earliestCopy(l journal.Ledger, g journal.Gap, topic string) (offset int64) {
	if g.Is(journal.KindHole) {
		return 0
	}
	for _, other := range l.Gaps {
		if isFinished(other) && other.BackfillTopic == topic && other.Progressed.Before(g.Found) {
			offset = max(offset, other.Copy.To)
		}
	}
	return offset
}

// unmarkedCopies returns where the journal knows a topic to hold copies without an origin, each with the transaction marker after it.
func unmarkedCopies(l *journal.Ledger, topic string) (known []journal.Range) {
	for _, g := range l.Gaps {
		for _, r := range g.Unmarked {
			if g.BackfillTopic == topic && r.Size() > 0 {
				known = append(known, journal.Range{From: r.From, To: r.To + 1})
			}
		}
	}
	return known
}

func sameTopic(a, b journal.Position) bool {
	return a.Topic == b.Topic && !idsDiffer(a.TopicID, b.TopicID)
}

// startChecks brings the Checked of each open gap to where the backfill topic now starts, or further.
func startChecks(l *journal.Ledger, start journal.Position) {
	known := unmarkedCopies(l, start.Topic)
	for i := range l.Gaps {
		g := &l.Gaps[i]
		if !isOpen(*g) {
			continue
		}
		if g.Checked.Topic == "" {
			g.Checked = journal.Position{Topic: start.Topic, Offset: earliestCopy(*l, *g, start.Topic)}
		}
		nothingToRepeat := g.Next == g.To && g.Copy.Size() == 0
		if nothingToRepeat && !sameTopic(g.Checked, start) {
			g.Checked = start
			g.Pending = nil
		}
		if !sameTopic(g.Checked, start) {
			leaveUnproved(g, fmt.Sprintf("The backfill topic %s has been replaced since this gap began, and the old one may have held copies of it.", g.Checked.Topic))
			continue
		}
		expired := journal.Range{From: max(g.Checked.Offset, g.Vouched), To: start.Offset}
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
	stopCopy(g, why+" Another copy could repeat records. "+howToVouch(*g))
	g.Unproved = true
}

func howToVouch(g journal.Gap) string {
	offset := "the first offset that Pinot lacks"
	if !g.Is(journal.KindGap) { // Pinot may have a later part of it, and lack an earlier one
		offset = "the offset from which Pinot lacks all the rest of the gap"
	}
	return fmt.Sprintf("Find %s, and run %s, or dismiss the gap.", offset, command.Backfill(g.Table, g.ID, command.From("OFFSET")))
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
	origin origin
}

func newStretch(from journal.Position, to int64, records []*kgo.Record) stretch {
	s := stretch{from: from, to: to}
	for _, record := range records {
		if copymark.IsSpacer(record) {
			continue
		}
		o, marked := originOf(record)
		s.copies = append(s.copies, foundCopy{offset: record.Offset, marked: marked, origin: o})
	}
	return s
}

func contains(r journal.Range, offset int64) bool { return r.From <= offset && offset < r.To }

func isPending(g *journal.Gap, offset int64) bool {
	return g.Pending != nil && contains(g.Pending.Copy, offset)
}

// countStretch counts a stretch's copies towards each gap whose Checked lies in it.
// That includes those which are not open, as a person may open them after the stretch has expired.
func countStretch(l *journal.Ledger, s stretch, now time.Time) {
	known := unmarkedCopies(l, s.from.Topic)
	for i := range l.Gaps {
		g := &l.Gaps[i]
		reached := sameTopic(g.Checked, s.from) && contains(journal.Range{From: s.from.Offset, To: s.to}, g.Checked.Offset)
		if !reached || isFinished(*g) {
			continue
		}
		doubt := countCopies(g, s, known, now)
		if doubt != "" && isOpen(*g) {
			leaveUnproved(g, fmt.Sprintf("From offset %d on, topic %s %s", g.Checked.Offset, s.from.Topic, doubt))
		}
		if g.Pending != nil && g.Pending.Copy.To <= g.Checked.Offset { // it was rolled back
			g.Pending = nil
		}
	}
}

// countCopies moves a gap's Checked to the stretch's end, or else to the first record that could be a copy of it and cannot be counted.
// It then says what is wrong with that record.
func countCopies(g *journal.Gap, s stretch, known []journal.Range, now time.Time) (doubt string) {
	for _, c := range s.copies {
		switch {
		case c.offset < g.Checked.Offset:
		case isPending(g, c.offset):
			if c.offset == g.Pending.Copy.To-1 {
				commitBatch(g, now)
			}
		case c.marked && !c.origin.overlaps(g):
		case c.marked && !idsDiffer(c.origin.topicID, g.TopicID):
			g.BackfillTopic = s.from.Topic
			countCopy(g, c, now)
		case c.offset < g.Vouched, g.Next == g.To:
		case c.marked:
			g.Checked.Offset = c.offset
			return fmt.Sprintf("has copies of the same offsets from another topic named %s. The gap may belong to that one.", g.Topic)
		case !slices.ContainsFunc(known, func(r journal.Range) bool { return contains(r, c.offset) }):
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
	copied := journal.Range{From: max(c.origin.From, g.From), To: min(c.origin.To, g.To)}
	regain(g, copied)
	g.CopiedAhead = union(g.CopiedAhead, copied)
	advance(g, g.Next, now)
}

// vouch takes a person's word that Pinot has a gap's records below from, and no others but those whose copies say so.
func vouch(g *journal.Gap, from int64, end journal.Position, now time.Time) error {
	if from < g.From || from > g.To {
		return fmt.Errorf("%w: --from must lie between %d and %d for gap %d", ErrRefused, g.From, g.To, g.ID)
	}
	if !sameTopic(g.Checked, end) || g.Checked.Offset > end.Offset {
		forgetCopy(g)
		g.Checked = journal.Position{Topic: end.Topic, TopicID: end.TopicID}
	}
	if len((journal.Range{From: from, To: g.Next}).Without(g.Lost...)) > 0 {
		return fmt.Errorf("%w: gap %d is known to be copied up to offset %d; give --from=%d or more", ErrRefused, g.ID, g.Next, g.Next)
	}
	advance(g, from, now)
	g.Pending = nil
	g.Vouched = end.Offset
	g.Unproved = false
	return nil
}

// forgetCopy drops what a gap knows of a backfill topic that is gone.
func forgetCopy(g *journal.Gap) {
	g.Next = g.From
	g.Records = 0
	g.Lost = nil
	g.BackfillTopic = ""
	g.Copy = journal.Range{}
	g.CopyLost = journal.Range{}
	g.CopiedAhead = nil
	g.Unmarked = nil
}
