package api

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/untrusted"
	"github.com/pinot-guard/pinot-guard/remediator/internal/control"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

const (
	maxNameLength   = 100
	maxReasonLength = 500
)

// A HoldRequest asks for a hold. Every field is optional.
type HoldRequest struct {
	Reason string `json:"reason"`
	Tables string `json:"tables,omitempty"`
	Owner  string `json:"owner,omitempty"`
	// For is a duration, such as 2h.
	For string `json:"for,omitempty"`
}

type controlRequest struct {
	By string `json:"by,omitempty"`
}

type releaseRequest struct {
	controlRequest
	Tables string `json:"tables"`
}

type ackRequest struct {
	controlRequest
	Table string `json:"table"`
}

func (r controlRequest) name() string { return oneLine(r.By, maxNameLength) }

func oneLine(text string, most int) string {
	return fmt.Sprintf("%.*s", most, untrusted.Line(strings.Join(strings.Fields(text), " ")))
}

func (r HoldRequest) hold(now time.Time) (policy.Hold, error) {
	tables, err := tablesOrAll(r.Tables)
	if err != nil {
		return policy.Hold{}, err
	}
	hold := policy.Hold{Since: now, Tables: tables, Owner: oneLine(r.Owner, maxNameLength), Reason: oneLine(r.Reason, maxReasonLength)}
	if r.For == "" {
		return hold, nil
	}
	length, err := config.ParseDuration(r.For)
	switch {
	case err != nil:
		return policy.Hold{}, fmt.Errorf("%w: for: %w", errBadRequest, err)
	case length <= 0:
		return policy.Hold{}, fmt.Errorf("%w: for must be more than 0; leave it out for a hold with no expiry", errBadRequest)
	}
	hold.Expires = now.Add(length)
	return hold, nil
}

func registerControls(handle func(pattern string, h http.Handler), controls *control.Controls) {
	handle("POST "+root+"/hold", withBody(func(ctx context.Context, r HoldRequest) (control.Receipt, error) {
		hold, err := r.hold(time.Now())
		if err != nil {
			return control.Receipt{}, err
		}
		return controls.Hold(ctx, hold)
	}))
	handle("POST "+root+"/release", withBody(func(_ context.Context, r controlRequest) (control.Receipt, error) {
		return controls.Release(config.Tables{}, r.name())
	}))
	handle("POST "+root+"/release/tables", withBody(func(_ context.Context, r releaseRequest) (control.Receipt, error) {
		tables, err := namedTables(r.Tables)
		if err != nil {
			return control.Receipt{}, err
		}
		return controls.Release(tables, r.name())
	}))
	handle("POST "+root+"/release/storm", withBody(func(_ context.Context, r controlRequest) (control.Receipt, error) {
		return controls.ReleaseStorm(r.name())
	}))
	handle("POST "+root+"/ack", withBody(func(_ context.Context, r ackRequest) (control.Ack, error) {
		if err := tidyTable(&r.Table); err != nil {
			return control.Ack{}, err
		}
		return controls.Ack(r.Table, r.name())
	}))
}

func withBody[Request body, Answer any](do func(context.Context, Request) (Answer, error)) http.Handler {
	return answer(func(r *http.Request) (nothing Answer, err error) {
		var request Request
		if err := decode(r, &request); err != nil {
			return nothing, err
		}
		return do(r.Context(), request)
	})
}

// Hold stops the repairs of some tables, or of all.
func (c Client) Hold(ctx context.Context, request HoldRequest) (control.Receipt, error) {
	return call[control.Receipt](ctx, c, http.MethodPost, "/hold", request)
}

// Release ends the holds of all tables.
func (c Client) Release(ctx context.Context, by string) (control.Receipt, error) {
	return call[control.Receipt](ctx, c, http.MethodPost, "/release", controlRequest{by})
}

// ReleaseTables ends the holds of a table or pattern.
func (c Client) ReleaseTables(ctx context.Context, tables, by string) (control.Receipt, error) {
	return call[control.Receipt](ctx, c, http.MethodPost, "/release/tables", releaseRequest{controlRequest{by}, tables})
}

// ReleaseStorm lifts the storm brake.
func (c Client) ReleaseStorm(ctx context.Context, by string) (control.Receipt, error) {
	return call[control.Receipt](ctx, c, http.MethodPost, "/release/storm", controlRequest{by})
}

// Ack restores a table's budget.
func (c Client) Ack(ctx context.Context, table, by string) (control.Ack, error) {
	return call[control.Ack](ctx, c, http.MethodPost, "/ack", ackRequest{controlRequest{by}, table})
}
