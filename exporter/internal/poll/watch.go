package poll

import (
	"context"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	// slowPace is a time between polls from which the routine reads come half as often, or they would take an ever larger share of the cap.
	slowPace               = 25 * time.Second
	shareServersInCrowdFor = 10 * time.Second
	stragglesAfter         = 2 * time.Second
)

// A watch follows a table that is one of many. It takes the steps of observe's own look, and spares Pinot where it can.
type watch struct {
	*observe.Watch
	poller *Poller

	lastLook time.Time
	pace     time.Duration // between the last two looks that were not urgent
	// isUrgent lets the next look go before the routine ones.
	isUrgent bool
	// isCounted means that the table is among the poller's inDoubt.
	isCounted    bool
	hasOwnFault  bool
	hasStraggler bool
	// wasHeldUp means that the last request for the consumers waited in vain, though no server is known to hang.
	wasHeldUp bool
	// askedInVain means that some server did not answer when it was last asked itself.
	askedInVain bool
	kept        keptDetails
}

// Look observes the table and judges it. A failure is part of the verdict.
func (w *watch) Look(ctx context.Context) *facts.Look {
	rereadEvery := observe.RereadEvery
	if w.pace > slowPace {
		rereadEvery *= 2
	}
	r := w.Begin(rereadEvery, w.isUrgent)
	err := w.read(ctx, r)
	if err != nil {
		w.kept = keptDetails{}
	}
	look := r.Judge(ctx, err)
	if !w.lastLook.IsZero() && !w.isUrgent {
		w.pace = look.Time.Sub(w.lastLook)
	}
	w.lastLook = look.Time
	// The advice on a stall goes by the table's config, so that must be current. In a crowd it is read once.
	if look.HasOwnFault() && (!w.hasOwnFault || !w.isCrowded()) {
		w.ForgetConfig()
	}
	w.hasOwnFault = look.HasOwnFault()
	hadStraggler := w.hasStraggler
	w.hasStraggler = hasStraggler(look.Consumers.List)
	w.isUrgent = look.Verdict.Fresh || (w.InDoubt() && !w.isCrowded()) || (w.hasStraggler && !hadStraggler)
	return look
}

// hasStraggler reports whether a consumer has records waiting, and has made no row for a while in which others have.
// It takes a second look to show a freeze, and at the cap that would come a whole round later.
func hasStraggler(consumers []pinot.Consumer) bool {
	var newest time.Time
	for _, c := range consumers {
		if c.LastRow.After(newest) {
			newest = c.LastRow
		}
	}
	return slices.ContainsFunc(consumers, func(c pinot.Consumer) bool {
		offset, _ := c.Offset.Number()
		end, _ := c.Upstream.Number()
		return offset < end && !c.LastRow.IsZero() && newest.Sub(c.LastRow) >= stragglesAfter
	})
}

func (w *watch) read(ctx context.Context, r *observe.Reading) error {
	if err := r.ReadConfig(ctx); err != nil {
		return err
	}
	reports, away, err := w.readReports(ctx, r)
	if err != nil {
		return err
	}
	// A reply that has waited for a server says too little of its replicas, which only the external view then shows.
	wasHeldUp := r.Look.Unasked == "" && len(r.Look.Hung) > 0
	mayReuse := w.isCrowded() && w.kept.isValid && !wasHeldUp
	isInferred := (w.IsCalm() || mayReuse) && r.InferIdealState(reports, away, w.kept.unreported)
	if !isInferred {
		w.kept = keptDetails{}
	}
	if err := r.ReadState(ctx); err != nil {
		return err
	}
	w.count(w.InDoubt())
	if !r.NeedsDetails() {
		w.kept = keptDetails{isValid: w.IsCalm()}
		return nil
	}
	if mayReuse && w.reuseDetails(ctx, r.Look, r.OwnDoubts(away)) {
		r.Look.Reused = !r.ConfigIsFresh
		return nil
	}
	if err := r.ReadDetails(ctx, away, w.shareServersFor()); err != nil {
		return err
	}
	w.keepDetails(r, reports, away)
	return nil
}

// count keeps the poller's number of tables in doubt up to date.
func (w *watch) count(inDoubt bool) {
	switch {
	case inDoubt == w.isCounted:
	case inDoubt:
		w.poller.inDoubt.Add(1)
	default:
		w.poller.inDoubt.Add(-1)
	}
	w.isCounted = inDoubt
}

func (w *watch) isCrowded() bool { return w.poller.inDoubt.Load() >= crowd }

func (w *watch) shareServersFor() time.Duration {
	if w.isCrowded() {
		return shareServersInCrowdFor
	}
	return observe.ShareServerStateFor
}

// readReports gives the look its consumers. It returns the replicas that show to be consuming, and the servers that are away.
func (w *watch) readReports(ctx context.Context, r *observe.Reading) (reports []pinot.Consumer, away map[string]bool, err error) {
	l := r.Look
	if !l.IsJudgedByRows() {
		if err := w.askThroughGate(ctx, r); err != nil {
			return nil, nil, err
		}
		l.Hung = w.hungServers()
	}
	if l.Unasked != "" {
		if err := r.ReadExternalView(ctx, r.Lane); err != nil {
			return nil, nil, err
		}
		heard := w.askServers(ctx, r)
		reports = append(reportsFromView(l.External, slices.Concat(l.Hung, heard)), l.Consumers.List...)
		pinot.SortConsumers(reports)
		return reports, w.awayServers(ctx, l, reports), nil
	}
	away = w.awayServers(ctx, l, l.Consumers.List)
	r.AskAgain(ctx, len(away))
	return l.Consumers.List, away, nil
}

// awayServers returns the servers whose silence is explained once for all tables, and gives the look their states.
func (w *watch) awayServers(ctx context.Context, l *facts.Look, reports []pinot.Consumer) map[string]bool {
	away := map[string]bool{}
	for _, server := range l.Hung {
		away[server] = true
	}
	absent := w.absentServers(reports)
	if len(absent) == 0 || !w.isCrowded() {
		return away
	}
	states, err := w.poller.cluster.ServerStates(ctx, absent, w.shareServersFor())
	if err != nil {
		return away // the details are then read, and note the failure
	}
	l.Servers = states
	for server, state := range states {
		// A replica that a start does not bring up soon enough is a fault of its own, and needs the details.
		if state.Down || (state.Restarting && !w.hasOwnFault) {
			away[server] = true
		}
	}
	return away
}

// reportsFromView stands in for the consumers of the servers that were not asked. It shows no offset and no dead thread.
func reportsFromView(external pinot.View, leftOut []string) (reports []pinot.Consumer) {
	for id, segment := range external.Newest {
		for server, state := range segment.Replicas {
			if state == pinot.Consuming && !slices.Contains(leftOut, server) {
				reports = append(reports, pinot.Consumer{Segment: segment.Name, Partition: id, Sequence: segment.Sequence, Server: server})
			}
		}
	}
	return reports
}
