package policy

import (
	"fmt"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// wavering allows for a share that was measured on other offsets.
const wavering = 1.5

// unusualShortfall is how many offsets of the segment became no row, if that is more than in the segment before, and more than a few.
func (e evidence) unusualShortfall(missing, offsets int64) int64 {
	allowed := e.few()
	if e.UsualRowsPerOffset > 0 {
		allowed += int64(wavering * (1 - e.UsualRowsPerOffset) * float64(offsets))
	}
	if missing <= allowed {
		return 0
	}
	return missing
}

// dropped is how many records of the segment seem to have become no row, of those that a replay could bring back.
func (e evidence) dropped() int64 {
	offsets := e.furthest(where(e.p.Replicas, isLive)) - e.start - (e.highestLater - e.highest)
	missing := offsets - e.fullest().Rows
	mayHaveJumped := (e.kafka && e.start < e.held.From) || e.ReportedJump > 0
	// Without Kafka access, tombstones and aborted records look like dropped ones.
	mayBeEmpty := e.EmptyShare == nil && (e.Config.Upsert || e.Config.StreamOf(e.p.ID).ReadCommitted)
	switch {
	case !e.numeric || e.Unseen > 0 || len(e.Copies) == 0:
		return 0
	case e.p.Status == health.DroppingRecords:
		return max(0, missing)
	case e.Config.DropsWhileConsuming() || mayBeEmpty || mayHaveJumped || !e.countsAreComparable():
		return 0
	case e.EmptyShare != nil:
		missing -= int64(wavering * *e.EmptyShare * float64(offsets))
	}
	return e.unusualShortfall(missing, offsets)
}

// seals counts the dropped records that an action would put behind a commit.
func (c Case) seals(a Action) (records int64) {
	for _, p := range c.committed(a) {
		records += c.evidenceOn(p).dropped()
	}
	return records
}

func (c Case) sealWords(records int64) string {
	return fmt.Sprintf("About %d records became no row in what would be committed. Until a commit, a replay can bring them back. After it only a backfill can, "+
		"and only where no good record lies among them. To get them back, correct the table's config, and run %s.", records, command.Recover(c.Table))
}

func sealsNothingUnasked(c Case, a Action) Objection {
	records := c.seals(a)
	wasNamed := func(confirmed Action) bool { return a.same(confirmed) && confirmed.Seals > 0 }
	switch {
	case records == 0:
	case !c.Request.isAttended():
		return SealsDropped.because("%s To commit all the same, run %s.", c.sealWords(records), c.heal())
	case c.Request.isConfirmed() && !slices.ContainsFunc(c.Request.Confirmed, wasNamed):
		return PlanOutdated
	}
	return none
}

// asksToReadAgain reports whether a person has named the reset, as recover does.
func (c Case) asksToReadAgain() bool {
	return c.Request.namesRemedy() && c.Request.Remedy == config.Reset
}

// isHalfRecovered reports whether one replica has got dropped records back, and a person asks the same for the others. Their copies differ until then.
func (e evidence) isHalfRecovered() bool {
	offsets := e.lowest - e.start
	isPoorestShort := e.countsAreComparable() && offsets-e.poorest().Rows > e.few()
	isFullestWhole := e.readsRecords() && e.fullest().Rows >= offsets
	hasBegun := e.repeatsConfirmed(Action{Remedy: config.Reset, Partition: e.p.ID})
	return e.asksToReadAgain() && (hasBegun || (isPoorestShort && isFullestWhole))
}

func copiesAgreeOrGetDroppedRows(e evidence) Objection {
	if e.isHalfRecovered() {
		return none
	}
	return copiesAgree(e)
}

// IsWhole reports whether some replica has a row for nearly each offset that the replicas had read before the count.
func (t Tally) IsWhole(look *facts.Look) bool {
	if len(t.Segments) == 0 {
		return false
	}
	segment := t.Segments[0]
	start, hasStart := segment.Start.Number()
	var reached []int64
	if end, isCommitted := segment.End.Number(); isCommitted {
		reached = append(reached, end)
	}
	for _, consumer := range look.ConsumersOf(t.Partition) {
		if offset, isNumber := consumer.Offset.Number(); isNumber && consumer.Segment == segment.Name {
			reached = append(reached, offset)
		}
	}
	if !hasStart || len(reached) == 0 {
		return false
	}
	lacking := slices.Min(reached) - start - pinot.Fullest(t.Found[segment.Name].Copies).Rows
	return lacking < min(fewOffsets, t.Rows)
}
