package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/suggest"
	"github.com/pinot-guard/pinot-guard/remediator/internal/brakes"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/remediator/internal/store"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// A Receipt is the answer to a command that steers the remediator.
type Receipt struct {
	status.Status
	// Done says what the command did, and Next what follows from it.
	Done string   `json:"done"`
	Next []string `json:"next"`
}

// An Ack is the answer to an acknowledgement.
type Ack struct {
	Table             string   `json:"table"`
	AttemptsForgotten int      `json:"attempts_forgotten"`
	Next              []string `json:"next"`
}

func (c *Controls) receipt(done string, tables config.Tables) Receipt {
	now := c.Status()
	return Receipt{Status: now, Done: done, Next: c.Outlook(now, tables)}
}

// carryOut is for a command that has no effect unless it is stored.
func (c *Controls) carryOut(command *brakes.Command) (Receipt, error) {
	err := c.engine.Command(command)
	switch {
	case errors.Is(err, store.ErrHangs):
		return Receipt{}, fmt.Errorf("%w; the command may still take effect if the remediator is restarted before the disk answers", err)
	case err != nil:
		return Receipt{}, err
	}
	receipt := c.receipt(command.Text, command.Tables)
	c.env.Announce(command.Control, receipt.Next)
	return receipt, nil
}

// Hold stops the repairs of some tables from their next action on. If the journal fails, it is in force until the remediator restarts.
func (c *Controls) Hold(ctx context.Context, hold policy.Hold) (Receipt, error) {
	coverage, err := c.coverageOf(ctx, hold.Tables)
	if err != nil {
		return Receipt{}, err
	}
	command, err := c.engine.Brakes().Hold(hold, time.Now())
	if err != nil {
		return Receipt{}, fmt.Errorf("%w: %w", status.ErrRefused, err)
	}
	err = c.engine.Command(command)
	select {
	case c.holdsChanged <- struct{}{}:
	default:
	}
	if err != nil {
		return Receipt{}, fmt.Errorf("the hold is in force, but a restart may end it: %w", err)
	}
	now := c.Status()
	receipt := Receipt{Status: now, Done: command.Text, Next: append(coverage, now.AfterHold(hold)...)}
	c.env.Announce(command.Control, receipt.Next)
	return receipt, nil
}

// coverageOf says which tables a hold would cover, and keeps a mistyped name from passing for a hold.
// While Pinot cannot be asked, any name is taken.
func (c *Controls) coverageOf(ctx context.Context, tables config.Tables) ([]string, error) {
	if tables.IsZero() {
		return nil, nil
	}
	uses := []config.Use{{Setting: settingOfHolds, Tables: tables}}
	names := c.listing.Latest().Names
	unmatched := config.FindUnmatched(uses, names)
	var listErr error
	if len(unmatched) > 0 { // the table may be new
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		names, listErr = c.listing.Refresh(ctx, c.env.Client())
		unmatched = config.FindUnmatched(uses, names)
	}
	matching := slices.DeleteFunc(slices.Sorted(slices.Values(names)), func(name string) bool { return !tables.Match(name) })
	switch {
	case len(unmatched) > 0 && listErr != nil:
		return []string{"Pinot could not be asked whether any table matches " + unmatched[0].Pattern + "."}, nil
	case len(unmatched) > 0:
		pattern := unmatched[0].Pattern
		return nil, fmt.Errorf("nothing is held, as a real-time table that matches %q was %w%s", pattern, status.ErrNotFound, suggest.DidYouMean(pattern, names))
	case slices.ContainsFunc(matching, c.env.Includes):
		return []string{"It covers " + cli.Names(matching) + "."}, nil
	}
	return []string{"It covers only " + cli.Names(matching) + ", which the table filters leave out."}, nil
}

// Release ends every hold that was set for just these tables. If the journal fails, they stay.
func (c *Controls) Release(tables config.Tables, by string) (Receipt, error) {
	command := c.engine.Brakes().Release(tables, by, time.Now())
	switch {
	case command == nil && tables.IsZero():
		return c.receipt("There is no hold of all tables, so nothing was released.", tables), nil
	case command == nil:
		return Receipt{}, c.noSuchHold(tables)
	}
	receipt, err := c.carryOut(command)
	if err != nil {
		return Receipt{}, fmt.Errorf("the hold stays: %w", err)
	}
	return receipt, nil
}

func (c *Controls) noSuchHold(tables config.Tables) error {
	err := fmt.Errorf("a hold of %q was %w", tables, status.ErrNotFound)
	if tables.String() == "storm" {
		return fmt.Errorf("%w; the storm brake ends with pinot-remediator release --storm", err)
	}
	if wider := c.engine.Brakes().HoldOf(tables.String(), time.Now()); wider != nil {
		return fmt.Errorf("%w. It is covered by the hold for %s, which ends with %s", err, wider.Words(), wider.ReleaseCommand())
	}
	return fmt.Errorf("%w; pinot-remediator status lists the holds", err)
}

// ReleaseStorm lifts the storm brake now. If the journal fails, the brake stays.
func (c *Controls) ReleaseStorm(by string) (Receipt, error) {
	command := c.engine.Brakes().ReleaseStorm(by, time.Now())
	if command == nil {
		return c.receipt("The storm brake is not on, so nothing was released.", config.Tables{}), nil
	}
	receipt, err := c.carryOut(command)
	if err != nil {
		return Receipt{}, fmt.Errorf("the storm brake stays on: %w", err)
	}
	c.engine.StartQueue()
	return receipt, nil
}

// Ack restores a table's budget, and ends its stops. If the journal fails, they stay.
func (c *Controls) Ack(table, by string) (Ack, error) {
	before := c.engine.Brakes()
	if known := c.engine.TablesWithIncidents(); !before.HasToAck(table) && !slices.Contains(known, table) {
		return Ack{}, fmt.Errorf("an incident of table %q was %w%s", table, status.ErrNotFound, suggest.DidYouMean(table, known))
	}
	receipt, err := c.carryOut(before.Ack(table, by, time.Now()))
	if err != nil {
		return Ack{}, err
	}
	return Ack{Table: table, AttemptsForgotten: len(before.PastRepairs[table]), Next: receipt.Next}, nil
}
