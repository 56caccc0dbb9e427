package freshness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/policy"
)

// Errors of a person's request.
var (
	ErrNoSuchGap = errors.New("no such gap")
	ErrRefused   = errors.New("refused")
)

// A Report is a gap, and how its backfill is going.
type Report struct {
	journal.Gap
	// Done is the share, from 0 to 1, that Pinot has consumed or that is lost.
	Done float64 `json:"done"`
	// SecondsLeft counts the gaps before it too. It is absent unless the copy is moving, and Waiting then says why.
	SecondsLeft *float64 `json:"seconds_left,omitempty"`
	Waiting     string   `json:"waiting,omitempty"`
}

// Percent is 100 only once all is done.
func (r Report) Percent() int { return int(100 * r.Done) }

// Note says what a person should know of the gap, if anything.
func (r Report) Note() string {
	var notes []string
	for _, lost := range r.Lost {
		notes = append(notes, "Lost: "+lost.Words()+".")
	}
	if r.CopyLost.Size() > 0 {
		notes = append(notes, "Lost from "+r.BackfillTopic+" before Pinot read them: "+r.CopyLost.Words()+".")
	}
	switch {
	case r.Waiting != "":
		notes = append(notes, r.Waiting)
	case r.State == journal.GapReported:
		notes = append(notes, "Not being backfilled.")
	case r.State == journal.GapLost && len(notes) == 0:
		notes = append(notes, "Pinot skipped part of the copy: see the gaps of the backfill stream.")
	}
	return strings.Join(notes, " ")
}

// Reports returns a table's gaps, or with "" those of all, newest first within a table.
func (k *Keeper) Reports(table string) []Report {
	reports := []Report{}
	for _, name := range k.tables() {
		if table != "" && name != table {
			continue
		}
		rate := float64(k.world.Settings().For(name).BackfillRate)
		k.mu.Lock()
		if a := k.accounts[name]; a != nil {
			own := report(a.ledger.Gaps, a.pace, rate)
			slices.Reverse(own)
			reports = append(reports, own...)
		}
		k.mu.Unlock()
	}
	return reports
}

func report(gaps []journal.Gap, p pace, rate float64) []Report {
	if p.speed > 0 {
		rate = min(rate, p.speed)
	}
	var queued float64
	reports := make([]Report, len(gaps))
	for i, g := range gaps {
		r := Report{Gap: g}
		unread := min(max(g.Copy.To-p.consumed, 0), g.Records)
		switch g.State {
		case journal.GapClosed, journal.GapLost:
			r.Done = 1
		case journal.GapOpen:
			left := float64(g.To - g.Next + unread)
			queued += left
			if r.Done, r.Waiting = max(0, 1-left/float64(g.Size())), p.waiting; p.waiting == "" {
				r.SecondsLeft = new(queued / rate)
			}
			if p.advanced.After(r.Progressed) {
				r.Progressed = p.advanced
			}
		default:
			r.Done = float64(g.Next-g.From) / float64(g.Size())
		}
		reports[i] = r
	}
	return reports
}

// Backfill has a gap copied that was only reported, or dismissed.
func (k *Keeper) Backfill(ctx context.Context, table string, id int) (journal.Gap, error) {
	return k.decide(table, id, journal.GapOpen, func() error {
		config, err := k.world.Clients().Pinot.TableConfig(ctx, table)
		if err != nil {
			return err
		}
		if _, objection := policy.BackfillStream(config, k.world.Settings().For(table)); objection.Refusal != "" {
			return fmt.Errorf("%w (%s): %s", ErrRefused, objection.Refusal, objection.Detail)
		}
		return nil
	})
}

// Dismiss gives a gap up. What has been copied of it stays.
func (k *Keeper) Dismiss(_ context.Context, table string, id int) (journal.Gap, error) {
	return k.decide(table, id, journal.GapDismissed, func() error { return nil })
}

func (k *Keeper) decide(table string, id int, state journal.GapState, allowed func() error) (gap journal.Gap, err error) {
	wanted := func(g journal.Gap) bool { return g.ID == id }
	missing := fmt.Errorf("%w: %s has no gap %d; pinot-remediator freshness gaps lists them", ErrNoSuchGap, table, id)
	if !slices.ContainsFunc(k.ledger(table).Gaps, wanted) {
		return gap, missing
	}
	if err := allowed(); err != nil {
		return gap, err
	}
	err = k.update(table, func(l *journal.Ledger) error {
		i := slices.IndexFunc(l.Gaps, wanted)
		if i < 0 {
			return missing
		}
		if g := &l.Gaps[i]; g.State == journal.GapClosed || g.State == journal.GapLost {
			return fmt.Errorf("%w: gap %d is already %s", ErrRefused, id, g.State)
		} else if g.State != state {
			g.State, g.Progressed = state, time.Now()
		}
		gap = l.Gaps[i]
		return nil
	})
	return gap, err
}
