package ledger

import (
	"context"
	"maps"
	"slices"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// Announce tells people of the changes that they have yet to hear of. After a crash they may hear of one twice.
func (k *Keeper) Announce(ctx context.Context, table string) error {
	if !slices.ContainsFunc(k.Ledger(table).Gaps, func(g journal.Gap) bool { return g.Unannounced }) {
		return nil
	}
	return k.note(ctx, table, k.world.announce)
}

func (w World) announce(l *journal.Ledger) {
	news := map[string][]journal.Gap{}
	for i := range l.Gaps {
		g := &l.Gaps[i]
		if g.Unannounced {
			g.Unannounced = false
			subject := string(g.State) + " " + string(g.Kind)
			news[subject] = append(news[subject], *g)
			w.logGap("A gap is "+string(g.State), *g)
		}
	}
	for _, subject := range slices.Sorted(maps.Keys(news)) {
		w.Notify(news[subject])
	}
}

// announceDropped tells people of the unsettled gaps among those that are about to leave the ledger.
func (w World) announceDropped(gaps []journal.Gap, reason string) {
	w.Dropping(gaps)
	var dropped []journal.Gap
	for _, g := range gaps {
		untoldLoss := g.State == journal.GapLost && g.Unannounced
		if g.Settled() && !untoldLoss {
			continue
		}
		g.State = journal.GapDismissed
		g.Reason = reason
		dropped = append(dropped, g)
		w.logGap("A gap is dropped with its ledger", g)
	}
	if len(dropped) > 0 {
		w.Notify(dropped)
	}
}

func (w World) logGap(message string, g journal.Gap) {
	logger := log.With(w.Logger, "table", g.Table, "gap", g.ID, "partition", g.Partition, "from", g.From, "to", g.To)
	if !g.Is(journal.KindGap) {
		logger = log.With(logger, "kind", g.Kind)
	}
	if g.Reason != "" {
		logger = log.With(logger, "reason", g.Reason)
	}
	level.Warn(logger).Log("msg", message)
}
