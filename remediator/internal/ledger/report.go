package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// A CopyStatus is how a table's copy is going, as its copier last said.
type CopyStatus struct {
	Waiting  string    // why it stands still
	Speed    float64   // in offsets a second; 0 is unknown
	Consumed int64     // Pinot's offset in the backfill topic
	Advanced time.Time // when that last grew
}

// NoteCopy takes what the reports say of a table's copy. It is not stored.
func (k *Keeper) NoteCopy(table string, status CopyStatus) {
	k.withState(table, func(state *tableState) { state.copyStatus = status })
}

// A Report is a gap, and how its backfill is going.
type Report struct {
	journal.Gap
	// Done is the share, from 0 to 1, that Pinot has consumed or that retention took. It is 0 for a loss that a person accepted.
	Done float64 `json:"done"`
	// SecondsLeft counts the gaps before it too. It is absent unless the copy is moving, and Waiting then says why.
	SecondsLeft *float64 `json:"seconds_left,omitempty"`
	Waiting     string   `json:"waiting,omitempty"`
	// Way is set for dropped records that wait for a person.
	Way Way `json:"way_back,omitempty"`
	// Steps settle a gap that waits for a person.
	Steps []Step `json:"steps,omitempty"`
}

// NeedsPerson reports whether the gap waits for a decision.
func (r Report) NeedsPerson() bool { return r.State == journal.GapReported || r.HasUnacceptedLoss() }

// StandsStill reports whether the gap is open, and something keeps it from closing.
func (r Report) StandsStill() bool { return r.IsOpen() && r.Waiting != "" }

// mayExpire is for dropped records that can still be brought back.
func (r Report) mayExpire() bool { return r.Way != "" && r.Way != NoWay && !r.Drop.Expires.IsZero() }

// LostOffsets is how many of the gap's offsets are known to be lost. With CopySkipped, there are more.
func (r Report) LostOffsets() int64 {
	if r.Accepted != nil {
		return r.Size()
	}
	droppedCopies := min(r.CopyLost.Size(), r.Records) // the others held transaction markers
	return min(droppedCopies+offsets.Total(r.Lost), r.Size())
}

// Percent is the share that Pinot has got back. What was lost does not count.
func (r Report) Percent() int {
	lost := float64(r.LostOffsets()) / float64(max(r.Size(), 1))
	return int(100 * max(0, r.Done-lost))
}

// Backfilled is Percent in words. It is 100% only if Pinot has every record.
func (r Report) Backfilled() string {
	if r.CopySkipped {
		return fmt.Sprintf("under %d%%", min(r.Percent()+1, 100))
	}
	return fmt.Sprintf("%d%%", r.Percent())
}

// Note says what a person should know of the gap, if anything.
func (r Report) Note() string {
	if r.Accepted != nil {
		return r.Accepted.Words()
	}
	var notes []string
	for _, lost := range r.Lost {
		notes = append(notes, "Lost: "+lost.Phrase()+".")
	}
	if r.CopyLost.Size() > 0 {
		notes = append(notes, "Lost from "+r.BackfillTopic+" before Pinot read them: "+r.CopyLost.Phrase()+".")
	}
	switch {
	case r.Waiting != "":
		notes = append(notes, r.Waiting)
	case r.State == journal.GapReported:
		notes = append(notes, strings.TrimSpace("Not being backfilled. "+r.Reason))
	case r.State == journal.GapLost && len(notes) == 0:
		notes = append(notes, "Pinot skipped part of the copy: see the gaps of the backfill stream.")
	}
	if r.mayExpire() {
		notes = append(notes, "Kafka may delete the first of them in "+cli.Short(max(0, time.Until(r.Drop.Expires)))+".")
	}
	if r.LossAccepted {
		notes = append(notes, "A person has accepted the loss.")
	}
	return strings.TrimSpace(r.Cause() + " " + strings.Join(notes, " "))
}

// Reports returns a table's gaps, or with "" those of all, newest first within a table.
func (k *Keeper) Reports(table string) []Report {
	reports := []Report{}
	for _, name := range k.Tables() {
		if table != "" && name != table {
			continue
		}
		settings := k.world.Settings().For(name)
		hasKafka := k.world.Clients().Kafka != nil
		k.withState(name, func(state *tableState) {
			own := report(state.ledger.Gaps, state.copyStatus, float64(settings.BackfillRate))
			for i := range own {
				own[i].Steps, own[i].Way = stepsFor(own[i].Gap, state.readiness, hasKafka, settings.Freshness)
			}
			slices.Reverse(own)
			reports = append(reports, own...)
		})
	}
	return reports
}

// waitingForDecision says so if a gap cannot close, because a segment that held some of its copy has been deleted.
func waitingForDecision(g journal.Gap, all []journal.Gap) string {
	for _, other := range all {
		undecidedHole := other.Is(journal.KindHole) && other.State == journal.GapReported
		if undecidedHole && other.Partition == policy.BackfillPartition() && other.Overlaps(g.Copy) {
			return fmt.Sprintf("A segment with some of its copy was deleted. Backfill or dismiss gap %d.", other.ID)
		}
	}
	return ""
}

func report(gaps []journal.Gap, status CopyStatus, rate float64) []Report {
	if status.Speed > 0 {
		rate = min(rate, status.Speed)
	}
	var queued float64
	reports := make([]Report, len(gaps))
	for i, g := range gaps {
		r := Report{Gap: g}
		unread := min(max(g.Copy.To-max(status.Consumed, g.CopyLost.To), 0), g.Records)
		switch g.State {
		case journal.GapClosed, journal.GapLost:
			if g.Accepted == nil {
				r.Done = 1
			}
		case journal.GapOpen:
			left := float64(g.To - g.Next + unread)
			queued += left
			r.Done = max(0, 1-left/float64(g.Size()))
			r.Waiting = cmp.Or(status.Waiting, waitingForDecision(g, gaps))
			if r.Waiting == "" {
				r.SecondsLeft = new(queued / rate)
			}
			if status.Advanced.After(r.Progressed) {
				r.Progressed = status.Advanced
			}
		default:
			r.Done = float64(g.Next-g.From) / float64(g.Size())
		}
		reports[i] = r
	}
	return reports
}
