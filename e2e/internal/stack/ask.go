package stack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// Patience is how long the Await methods of a Guard wait.
const Patience = 5 * time.Minute

func getJSON[T any](ctx context.Context, address string) (reply T, err error) {
	body, err := Call(ctx, http.MethodGet, address, "", "Authorization", "Bearer "+Key)
	if err == nil {
		err = json.Unmarshal(body, &reply)
	}
	return reply, err
}

// Series returns the labels of the series that a PromQL query gives.
func (g *Guard) Series(ctx context.Context, query string) ([]map[string]string, error) {
	reply, err := getJSON[struct {
		Data struct {
			Result []struct{ Metric map[string]string }
		}
	}](ctx, g.PrometheusURL+"/api/v1/query?query="+url.QueryEscape(query))
	var series []map[string]string
	for _, result := range reply.Data.Result {
		series = append(series, result.Metric)
	}
	return series, err
}

// AwaitSeries waits until a query gives something.
func (g *Guard) AwaitSeries(ctx context.Context, format string, args ...any) error {
	query := fmt.Sprintf(format, args...)
	return Await(ctx, Patience, func() error {
		series, err := g.Series(ctx, query)
		if err == nil && len(series) == 0 {
			err = fmt.Errorf("nothing matches %s", query)
		}
		return err
	})
}

// An Alert is one that Prometheus has.
type Alert struct {
	Labels, Annotations map[string]string
	State               string
}

// Firing returns the alerts of that name that are firing for a table, or with "" for none.
func (g *Guard) Firing(ctx context.Context, name, table string) ([]Alert, error) {
	reply, err := getJSON[struct{ Data struct{ Alerts []Alert } }](ctx, g.PrometheusURL+"/api/v1/alerts")
	var alerts []Alert
	for _, a := range reply.Data.Alerts {
		if a.State == "firing" && a.Labels["alertname"] == name && a.Labels["table"] == table {
			alerts = append(alerts, a)
		}
	}
	return alerts, err
}

// AwaitAlert waits until an alert fires whose cause holds every one of the texts.
func (g *Guard) AwaitAlert(ctx context.Context, name, table string, texts ...string) (alert Alert, err error) {
	err = Await(ctx, Patience, func() error {
		alerts, err := g.Firing(ctx, name, table)
		for _, alert = range alerts {
			if holding([]string{alert.Annotations["cause"]}, texts...) != nil {
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("no %s for %q with %q; have %v", name, table, texts, alerts))
	})
	return alert, err
}

// An Incident is what the remediator's API says of one.
type Incident struct {
	ID, Notifications                      int
	Outcome, Cause, Refusal, Detail, Proof string
	Calls                                  []string
	RowsBefore                             *int `json:"rows_before"`
	RowsAfter                              *int `json:"rows_after"`
	Timeline                               []Event
}

// An Event is an entry of an incident's timeline.
type Event struct {
	Time       time.Time
	Kind, Text string
}

// Incidents returns a table's incidents, newest first.
func (g *Guard) Incidents(ctx context.Context, table string) ([]Incident, error) {
	reply, err := getJSON[struct{ Incidents []Incident }](ctx, g.RemediatorURL+"/api/v1/incidents?table="+url.QueryEscape(table))
	return reply.Incidents, err
}

// AwaitOutcome waits until the table's latest incident has that outcome and that refusal.
func (g *Guard) AwaitOutcome(ctx context.Context, limit time.Duration, table, outcome, refusal string) (latest Incident, err error) {
	err = Await(ctx, limit, func() error {
		incidents, err := g.Incidents(ctx, table)
		for _, latest = range incidents[:min(len(incidents), 2)] { // the newest may be a late notification's
			if latest.Outcome == outcome && latest.Refusal == refusal {
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("no incident of %s is %s %s; have %+v", table, outcome, refusal, incidents))
	})
	return latest, err
}

// A Gap is what the remediator's API says of one.
type Gap struct {
	Partition, From, To int
	State, Waiting      string
}

// Gaps has the remediator search a table, and returns its gaps, newest first.
func (g *Guard) Gaps(ctx context.Context, table string) ([]Gap, error) {
	reply, err := getJSON[struct{ Gaps []Gap }](ctx, g.RemediatorURL+"/api/v1/gaps?table="+url.QueryEscape(table))
	return reply.Gaps, err
}
