package observe

import (
	"context"
	"errors"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// leftoversEvery is how often a table that has never been seen to be pauseless is asked for segments that are COMMITTING.
const leftoversEvery = time.Hour

// A commitWatch is what is known of a table's pauseless commits. A segment can still be COMMITTING after they have been turned off.
type commitWatch struct {
	// found means that a segment was COMMITTING when that was last known.
	found        bool
	wasPauseless bool
	read         time.Time
}

// isWorthReading is asked at each routine read of the config.
func (c commitWatch) isWorthReading() bool {
	return c.wasPauseless || time.Since(c.read) >= leftoversEvery
}

func (r *Reading) readCommitting(ctx context.Context) {
	w := r.watch
	l := r.Look
	var err error
	l.Committing, err = r.Pinot.CommittingSegments(ctx, w.table)
	routeIsAbsent := errors.Is(err, pinot.ErrNoRoute) || errors.Is(err, pinot.ErrDenied) // it came in 1.4
	if !l.Config.Pauseless && routeIsAbsent {
		err = nil
	}
	r.noteFailure(err)
	w.committing.found = len(l.Committing) > 0 || (err != nil && w.committing.found)
	w.committing.wasPauseless = w.committing.wasPauseless || l.Config.Pauseless
	if err == nil {
		w.committing.read = time.Now()
	}
}
