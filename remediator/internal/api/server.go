// Package api is the remediator's JSON API, both ends of it.
package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/backfill"
	"github.com/pinot-guard/pinot-guard/remediator/internal/headline"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
	"github.com/pinot-guard/pinot-guard/remediator/internal/planner"
	"github.com/pinot-guard/pinot-guard/remediator/internal/service"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/remediator/internal/webhook"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	root         = "/api/v1"
	maxBodyBytes = 16 << 20 // for the confirmed actions of a whole fleet
	maxListItems = 100_000
)

type tableRequest struct {
	Table string `json:"table"`
	policy.Request
}

type failure struct {
	Error string `json:"error"`
}

var errBadRequest = errors.New("bad request")

// Register adds the API's routes.
func Register(handle func(pattern string, h http.Handler), s *service.Service, report func() headline.Report) {
	handle("GET "+root+"/status", answer(func(*http.Request) (headline.Report, error) { return report(), nil }))
	registerHistory(handle, s)
	registerControls(handle, s.Controls)
	registerHealAll(handle, s)
	registerClearances(handle, s.Clearances)
	handle("POST "+root+"/plan", onTable(func(r *http.Request, t tableRequest) (planner.Plan, error) {
		return s.Planner.Plan(r.Context(), t.Table, t.Request)
	}))
	handle("POST "+root+"/heal", onTable(func(r *http.Request, t tableRequest) (journal.Incident, error) {
		if len(t.Confirmed) == 0 {
			return journal.Incident{}, fmt.Errorf("%w: confirmed must hold the actions that /plan gave", errBadRequest)
		}
		return s.Engine.Heal(r.Context(), t.Table, t.Request)
	}))
}

type body interface {
	tableRequest | HoldRequest | controlRequest | releaseRequest | ackRequest | healAllRequest | struct{} | gapRequest | backfill.SetupRequest
}

func decode[T body](r *http.Request, into *T) error {
	text, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxBodyBytes))
	if err != nil {
		return fmt.Errorf("%w: %w", errBadRequest, err)
	}
	if hasTooManyItems(text) {
		return fmt.Errorf("%w: the body's lists have more than %d items", errBadRequest, maxListItems)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%w: %w", errBadRequest, err)
	}
	return nil
}

// hasTooManyItems goes before decoding, where three bytes of a list can become an action of three hundred.
// It leaves any mistake in the JSON to that step.
func hasTooManyItems(text []byte) bool {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for items := 0; items <= maxListItems; {
		parent, _ := tokens.StackIndex(tokens.StackDepth())
		token, err := tokens.ReadToken()
		if err != nil {
			return false
		}
		if parent == '[' && token.Kind() != ']' {
			items++
		}
	}
	return true
}

// decodeFor reads a body, in which table is a field.
func decodeFor[T body](r *http.Request, into *T, table *string) error {
	if err := decode(r, into); err != nil {
		return err
	}
	return tidyTable(table)
}

func tidyTable(table *string) error {
	*table = pinot.TableName(*table)
	if err := webhook.CheckTable(*table); err != nil {
		return fmt.Errorf("%w: %w", errBadRequest, err)
	}
	return nil
}

func onTable[T any](do func(*http.Request, tableRequest) (T, error)) http.Handler {
	return answer(func(r *http.Request) (nothing T, err error) {
		var request tableRequest
		if err := decodeFor(r, &request, &request.Table); err != nil {
			return nothing, err
		}
		request.By = oneLine(request.By, maxNameLength)
		return do(r, request)
	})
}

func answer[T any](do func(*http.Request) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A plan takes as long as the observation window, which may be more than the server allows a reply.
		// Over HTTP/2 a deadline that has passed cannot be extended, so it is lifted before the work.
		reply := http.NewResponseController(w)
		_ = reply.SetWriteDeadline(time.Time{})
		result, err := do(r)
		_ = reply.SetWriteDeadline(time.Now().Add(time.Minute))
		w.Header().Set("Content-Type", "application/json")
		if err == nil {
			_ = cli.WriteJSON(w, result) // it fails only if the client has gone
			return
		}
		w.WriteHeader(statusOf(err))
		_ = cli.WriteJSON(w, failure{err.Error()})
	})
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, errBadRequest):
		return http.StatusBadRequest
	case errors.Is(err, status.ErrNotFound), errors.Is(err, ledger.ErrNoSuchGap):
		return http.StatusNotFound
	case errors.Is(err, status.ErrBusy), errors.Is(err, status.ErrRefused), errors.Is(err, ledger.ErrRefused):
		return http.StatusConflict
	}
	return http.StatusServiceUnavailable
}
