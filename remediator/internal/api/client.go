package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/redact"
	"github.com/pinot-guard/pinot-guard/remediator/internal/headline"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/planner"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
)

// ErrNoService means that nothing listens at the address.
var ErrNoService = errors.New("no remediator answers")

// A Client calls a running remediator.
type Client struct {
	URL string
	Key string
}

// A redirected POST would arrive as a GET.
var httpClient = &http.Client{Timeout: 10 * time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func call[Answer any](ctx context.Context, c Client, method, path string, request any) (answer Answer, err error) {
	var body bytes.Buffer
	if request != nil {
		if err := json.NewEncoder(&body).Encode(request); err != nil {
			return answer, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, c.URL+root+path, &body)
	if err != nil {
		return answer, err
	}
	req.Header.Set("Authorization", "Bearer "+c.Key)
	req.Header.Set("Content-Type", "application/json")
	var secrets redact.Secrets // a proxy may quote the request
	secrets.Add(c.Key)
	resp, err := httpClient.Do(req)
	if e, ok := errors.AsType[*net.OpError](err); ok && e.Op == "dial" {
		return answer, fmt.Errorf("%w at %s (%w): start it, or give its address with --remediator.url", ErrNoService, c.URL, e.Err)
	} else if err != nil {
		return answer, secrets.Error(err)
	}
	defer resp.Body.Close()
	switch {
	case resp.StatusCode == http.StatusUnauthorized:
		return answer, fmt.Errorf("the remediator at %s wants its key: set PINOT_GUARD_WEBHOOK_KEY, or webhook.key_file in the config file, to the one that it runs with. To only read, PINOT_GUARD_READ_KEY is enough", c.URL)
	case resp.StatusCode == http.StatusOK && json.NewDecoder(resp.Body).Decode(&answer) == nil:
		return answer, nil
	}
	var f failure
	decoder := json.NewDecoder(io.LimitReader(resp.Body, maxBodyBytes))
	decoder.DisallowUnknownFields() // Pinot's and Prometheus's failures have an "error" too
	if decoder.Decode(&f) == nil && f.Error != "" {
		return answer, remoteError{secrets.Hide(f.Error), resp.StatusCode}
	}
	return answer, fmt.Errorf("%s answered %s, and not as a remediator does: check --remediator.url", c.URL, secrets.Hide(resp.Status))
}

// A remoteError is a remediator's own failure.
type remoteError struct {
	text string
	code int
}

func (e remoteError) Error() string { return e.text }

// Is lets a caller treat what a service has turned down as it treats the same in its own process.
func (e remoteError) Is(target error) bool {
	return (target == status.ErrNotFound || target == status.ErrRefused) && e.code == statusOf(target)
}

// Report reads the status, with its headline.
func (c Client) Report(ctx context.Context) (headline.Report, error) {
	return call[headline.Report](ctx, c, http.MethodGet, "/status", nil)
}

// Status reads the state of the gates and brakes.
func (c Client) Status(ctx context.Context) (status.Status, error) {
	report, err := c.Report(ctx)
	return report.Status, err
}

// History lists incidents. The filter takes table, since, limit and late_alerts.
func (c Client) History(ctx context.Context, filter url.Values) (History, error) {
	return call[History](ctx, c, http.MethodGet, "/incidents?"+filter.Encode(), nil)
}

// Summary totals incidents. The filter takes table and since.
func (c Client) Summary(ctx context.Context, filter url.Values) (Summary, error) {
	return call[Summary](ctx, c, http.MethodGet, "/summary?"+filter.Encode(), nil)
}

// Incident reads one incident.
func (c Client) Incident(ctx context.Context, id uint64) (journal.Incident, error) {
	return call[journal.Incident](ctx, c, http.MethodGet, fmt.Sprint("/incidents/", id), nil)
}

// Plan is Planner.Plan.
func (c Client) Plan(ctx context.Context, table string, request policy.Request) (planner.Plan, error) {
	return call[planner.Plan](ctx, c, http.MethodPost, "/plan", tableRequest{table, request})
}

// Heal is Engine.Heal.
func (c Client) Heal(ctx context.Context, table string, request policy.Request) (journal.Incident, error) {
	return call[journal.Incident](ctx, c, http.MethodPost, "/heal", tableRequest{table, request})
}
