// Package control is how people steer the remediator and ask how it stands: hold, release, ack, status and history.
package control

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/batch"
	"github.com/pinot-guard/pinot-guard/remediator/internal/brakes"
	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/listing"
)

// Controls own no brake. They read the engine's, and hand it commands.
type Controls struct {
	env     *env.Env
	listing *listing.Listing
	engine  *engine.Engine
	batches *batch.Runner

	holdsChanged     chan struct{}
	ignoredOverrides atomic.Pointer[[]string]
}

// New returns the controls of an engine.
func New(parts engine.Parts, e *engine.Engine, batches *batch.Runner) *Controls {
	c := &Controls{env: parts.Env, listing: parts.Listing, engine: e, batches: batches, holdsChanged: make(chan struct{}, 1)}
	c.NoteIgnoredOverrides(nil)
	return c
}

// NoteIgnoredOverrides takes what Prometheus has last said of the thresholds' overrides that do nothing.
func (c *Controls) NoteIgnoredOverrides(overrides []string) { c.ignoredOverrides.Store(&overrides) }

// Refresh brings the view of Pinot up to date, and has the storm brake follow the settings. A service calls it every few seconds.
func (c *Controls) Refresh(ctx context.Context) {
	c.ReconsiderStorm()
	_, _ = c.listing.Refresh(ctx, c.env.Client().Routine()) // the status has the error
}

// ReconsiderStorm holds a storm brake that is on to the settings of today.
func (c *Controls) ReconsiderStorm() {
	if command := c.engine.Brakes().ReconsiderStorm(c.env.Settings(), time.Now()); command != nil {
		c.record(command)
		c.engine.StartQueue()
	}
}

// ExpireHolds has each expiry recorded and told, until ctx ends.
func (c *Controls) ExpireHolds(ctx context.Context) {
	for ctx.Err() == nil {
		for _, command := range c.engine.Brakes().Expire(time.Now()) {
			c.record(command)
		}
		var due <-chan time.Time
		if next := c.engine.Brakes().NextExpiry(); !next.IsZero() {
			due = time.After(time.Until(next))
		}
		select {
		case <-ctx.Done():
		case <-c.holdsChanged:
		case <-due:
		}
	}
}

func (c *Controls) record(command *brakes.Command) {
	c.engine.Apply(command)
	c.env.Announce(command.Control, c.Outlook(c.Status(), command.Tables))
}
