package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/api"
	"github.com/pinot-guard/pinot-guard/remediator/internal/planner"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

func (p *program) explainer(runtime *cli.Runtime, planner *planner.Planner) api.Explainer {
	return func(ctx context.Context, table string) (api.Explanation, error) {
		forecasts, err := planner.Foresee(ctx, table)
		if err != nil {
			return api.Explanation{}, err
		}
		c := runtime.Config()
		for _, rule := range c.Remediation.PassedOver(table) {
			forecasts.Notes = append(forecasts.Notes, "A table takes only the first rule that matches it, so nothing comes from "+rule+".")
		}
		return api.Explanation{Forecasts: forecasts, Settings: append(p.settingsOfFlags(c, table), c.Explain(table)...)}, nil
	}
}

func (p *program) settingsOfFlags(c *config.Config, table string) []config.Setting {
	gates := config.Setting{Name: "gates", Value: "open", From: "--auto-remediate and --no-dry-run"}
	if missing := status.ClosedGates(p.options.AutoRemediate, p.options.DryRun); missing != "" {
		gates = config.Setting{Name: "gates", Value: "closed", From: "started without " + missing}
	}
	leftOutBy := p.LeftOutBy(table)
	guarded := config.Setting{Name: "guarded", Value: fmt.Sprint(leftOutBy == ""), From: cmp.Or(leftOutBy, "the table filters")}
	kafka := config.Setting{Name: "kafka.enabled", Value: fmt.Sprint(p.UsesKafka(c)), From: config.FromDefault}
	switch {
	case c.Kafka.Enabled:
		kafka.From = "the config"
	case p.UsesKafka(c):
		kafka.From = "--kafka.enabled"
	}
	remedy := config.Setting{Name: "remedy", Value: autoRemedy, From: config.FromDefault}
	if p.options.OnlyCycle {
		remedy = config.Setting{Name: "remedy", Value: string(config.PauseResume), From: "--remedy"}
	}
	return []config.Setting{gates, guarded, kafka, remedy}
}

func (p *program) explain(ctx context.Context) error {
	p.onlyReads = true
	return p.withBackend(ctx, func(b backend) error {
		fmt.Fprintf(p.IO.Err, "Watching %s...\n", cli.Printable(p.table))
		explanation, err := b.Explain(ctx, p.table)
		switch {
		case err != nil:
			return err
		case p.listing.output == "json":
			return cli.WriteJSON(p.IO.Out, explanation)
		}
		return p.out.printExplanation(explanation)
	})
}

func (out printer) printExplanation(x api.Explanation) error {
	out.printf("%s is %s.\n\n", x.Table, x.Status)
	rows := [][]string{{"SETTING", "VALUE", "FROM"}}
	for _, setting := range x.Settings {
		rows = append(rows, []string{setting.Name, setting.Value, setting.From})
	}
	if err := out.printRows(rows); err != nil {
		return err
	}
	out.printf("\n")
	out.printLines(x.Notes)
	switch {
	case x.Partition == nil:
		return nil
	case x.Live:
		out.printf("\nIf partition %d had a fault now:\n", *x.Partition)
	default:
		out.printf("\nIf partition %d had a fault now, and the table were live:\n", *x.Partition)
	}
	for _, group := range groupAlike(x.Faults) {
		out.printf("\n  %s\n    %s\n", group.heading(), group.outcome)
	}
	for _, brake := range brakesOf(x.Faults) {
		out.printf("\n%s: %s\n", brake.Refusal, brake.Detail)
	}
	return nil
}

// brakesOf returns, once each, the refusals that only put a cure off.
func brakesOf(forecasts []policy.Forecast) []policy.Objection {
	var brakes []policy.Objection
	for _, f := range forecasts {
		if f.Refusal != "" && len(f.Remedies) > 0 && !slices.Contains(brakes, f.Objection) {
			brakes = append(brakes, f.Objection)
		}
	}
	return brakes
}

// A faultGroup is some faults that would end alike.
type faultGroup struct {
	causes   []string
	livePeer bool
	outcome  string
}

func groupAlike(forecasts []policy.Forecast) []faultGroup {
	var groups []faultGroup
	for _, forecast := range forecasts {
		outcome := outcomeWords(forecast)
		i := slices.IndexFunc(groups, func(g faultGroup) bool { return g.outcome == outcome && g.livePeer == forecast.LivePeer })
		if i < 0 {
			i = len(groups)
			groups = append(groups, faultGroup{livePeer: forecast.LivePeer, outcome: outcome})
		}
		groups[i].causes = append(groups[i].causes, string(forecast.Cause))
	}
	return groups
}

func (g faultGroup) heading() string {
	if g.livePeer {
		return "Beside a live peer: " + strings.Join(g.causes, ", ")
	}
	return strings.Join(g.causes, ", ")
}

func outcomeWords(f policy.Forecast) string {
	remedies := make([]string, len(f.Remedies))
	for i, remedy := range f.Remedies {
		remedies[i] = string(remedy)
	}
	cure := strings.Join(remedies, ", then ")
	if f.Provided != "" {
		cure += ", provided that " + f.Provided
	}
	switch {
	case f.Refusal == "":
		return "Cure: " + cure + "."
	case cure == "":
		return fmt.Sprintf("Refused (%s). %s", f.Refusal, f.Detail)
	}
	return fmt.Sprintf("Refused for now (%s). After that, the cure is %s.", f.Refusal, cure)
}
