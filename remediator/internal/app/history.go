package app

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

type historyOptions struct {
	summary    bool
	since      string
	limit      int
	output     string
	lateAlerts bool
}

func (p *program) history(ctx context.Context) error {
	service, err := p.service()
	if err != nil {
		return err
	}
	filter := url.Values{"table": {p.table}, "limit": {strconv.Itoa(p.listing.limit)}}
	if p.listing.since != "" {
		filter.Set("since", p.listing.since)
	}
	if p.listing.lateAlerts {
		filter.Set("late_alerts", "true")
	}
	if p.listing.summary {
		summary, err := service.Summary(ctx, filter)
		return show(p, summary, summaryRows(summary.Tables), noIncidents(summary.Note), err)
	}
	history, err := service.History(ctx, filter)
	return show(p, history, incidentRows(history.Incidents), noIncidents(history.Note), err)
}

func noIncidents(note string) string { return strings.TrimSpace("No incidents. " + note) }

func show[Answer any](p *program, answer Answer, rows [][]string, ifNone string, err error) error {
	switch {
	case err != nil:
		return err
	case p.listing.output == "json":
		return cli.WriteJSON(p.IO.Out, answer)
	case len(rows) == 1:
		p.out.printf("%s\n", ifNone)
		return nil
	}
	return p.out.printRows(rows)
}

// stallTime marks with a plus a stall that has not been seen to end.
func stallTime(d time.Duration, over bool) string {
	if over {
		return cli.Short(d.Round(time.Second))
	}
	return cli.Short(d.Round(time.Second)) + "+"
}

func incidentRows(incidents []journal.Incident) [][]string {
	rows := [][]string{{"ID", "OPENED (UTC)", "TABLE", "CAUSE", "OUTCOME", "REMEDIES", "REFUSAL", "STALL SEEN FOR"}}
	for _, i := range incidents {
		var remedies []string
		for _, action := range i.Actions {
			remedies = append(remedies, string(action.Remedy))
		}
		lasted := ""
		if i.Outcome != journal.NotStalled {
			lasted = stallTime(i.Lasted(time.Now()), i.Recovered)
		}
		rows = append(rows, []string{
			fmt.Sprint(i.ID), i.Opened.UTC().Format(time.DateTime), i.Table, string(i.Cause), string(i.Result()),
			strings.Join(slices.Compact(remedies), ", "), string(i.Refusal), lasted,
		})
	}
	return rows
}

func summaryRows(summaries []journal.Summary) [][]string {
	rows := [][]string{{"TABLE", "INCIDENTS", "HEALED", "FAILED", "DID", "WOULD DO", "REFUSED", "STALLS WITHOUT US", "LIVE"}}
	for _, s := range summaries {
		var stalls []string
		var total time.Duration
		for _, stall := range s.Unaided {
			d := time.Duration(stall.Seconds) * time.Second
			stalls, total = append(stalls, stallTime(d, stall.Over)), total+d
		}
		unaided := strings.Join(stalls, ", ")
		if len(stalls) > 1 {
			unaided = cli.Short(total) + " in all: " + unaided
		}
		rows = append(rows, []string{
			s.Table, fmt.Sprint(s.Incidents), fmt.Sprint(s.Outcomes[journal.Healed]), fmt.Sprint(s.FailedRepairs),
			counts(s.Did), counts(s.WouldDo), counts(s.Refusals), unaided, fmt.Sprint(s.Live),
		})
	}
	return rows
}

func counts[Name ~string](byName map[Name]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		parts = append(parts, fmt.Sprintf("%d %s", byName[name], name))
	}
	return strings.Join(parts, ", ")
}
