package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/pinot-guard/pinot-guard/remediator/internal/backfill"
	"github.com/pinot-guard/pinot-guard/remediator/internal/inspect"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// Gaps is the answer of /gaps.
type Gaps struct {
	Gaps []ledger.Report `json:"gaps"`
	// SearchError says why the list may lack some of the table's gaps.
	SearchError string `json:"search_error,omitempty"`
}

// A search writes to the ledger, and a gap that it finds may be copied at once.
const notSearched = "the read-only key starts no search, so these are the gaps that the ledger already has"

type gapRequest struct {
	Table string `json:"table"`
	Gap   int    `json:"gap"`
	// From is for backfill: the first offset that Pinot lacks, on a person's word.
	From *int64 `json:"from,omitempty"`
}

// RegisterFreshness adds the routes of the ledger and of setup.
func RegisterFreshness(handle func(pattern string, h http.Handler), inspector *inspect.Inspector, keeper *ledger.Keeper, installer backfill.Installer) {
	handle("GET "+root+"/gaps", answer(func(r *http.Request) (Gaps, error) {
		table := r.URL.Query().Get("table")
		if table == "" {
			return Gaps{Gaps: keeper.Reports("")}, nil
		}
		if err := tidyTable(&table); err != nil {
			return Gaps{}, err
		}
		if isReadOnly(r) {
			return Gaps{Gaps: keeper.Reports(table), SearchError: notSearched}, nil
		}
		// What the ledger has is worth showing even while Pinot is down.
		gaps, err := keeper.Search(r.Context(), table)
		switch {
		case err == nil:
			return Gaps{Gaps: keeper.Reports(table)}, nil
		case len(gaps) > 0 || errors.Is(err, ledger.ErrIncomplete):
			return Gaps{Gaps: keeper.Reports(table), SearchError: err.Error()}, nil
		case errors.Is(err, pinot.ErrNotFound):
			return Gaps{}, inspector.NoSuchTable(r.Context(), table)
		}
		return Gaps{}, fmt.Errorf("search for gaps: %w", err)
	}))
	handle("POST "+root+"/gaps/backfill", answer(func(r *http.Request) (journal.Gap, error) {
		var request gapRequest
		if err := decodeFor(r, &request, &request.Table); err != nil {
			return journal.Gap{}, err
		}
		if request.From != nil {
			return keeper.BackfillFrom(r.Context(), request.Table, request.Gap, *request.From)
		}
		return keeper.Backfill(r.Context(), request.Table, request.Gap)
	}))
	handle("POST "+root+"/gaps/dismiss", answer(func(r *http.Request) (journal.Gap, error) {
		var request gapRequest
		if err := decodeFor(r, &request, &request.Table); err != nil {
			return journal.Gap{}, err
		}
		return keeper.Dismiss(r.Context(), request.Table, request.Gap)
	}))
	handle("POST "+root+"/setup", answer(func(r *http.Request) (backfill.SetupPlan, error) {
		var request backfill.SetupRequest
		if err := decodeFor(r, &request, &request.Table); err != nil {
			return backfill.SetupPlan{}, err
		}
		request.By = oneLine(request.By, maxNameLength)
		return installer.Setup(r.Context(), request)
	}))
}

// Gaps lists a table's gaps, or with "" those of all.
func (c Client) Gaps(ctx context.Context, table string) (Gaps, error) {
	return call[Gaps](ctx, c, http.MethodGet, "/gaps?table="+url.QueryEscape(table), nil)
}

// DecideGap takes backfill or dismiss. from is for backfill, and may be nil.
func (c Client) DecideGap(ctx context.Context, decision, table string, gap int, from *int64) (journal.Gap, error) {
	return call[journal.Gap](ctx, c, http.MethodPost, "/gaps/"+decision, gapRequest{Table: table, Gap: gap, From: from})
}

// Setup is backfill.Installer.Setup.
func (c Client) Setup(ctx context.Context, request backfill.SetupRequest) (backfill.SetupPlan, error) {
	return call[backfill.SetupPlan](ctx, c, http.MethodPost, "/setup", request)
}
