package ledger

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/topics"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Step is one thing for a person to do. Command is what to type, and is empty if the text says all.
type Step struct {
	Text    string `json:"text"`
	Command string `json:"command,omitempty"`
}

func (s Step) String() string {
	if s.Command == "" {
		return s.Text
	}
	return s.Text + ": " + s.Command
}

// A readiness is what a table's config means for a copy. The zero value is that of a table which may need its setup.
// A setup that is not needed changes nothing, so that also stands for a config which has not been read.
type readiness struct {
	hasStream bool
	// never says why the table can have no backfill stream.
	never policy.Refusal
	// mend is what a person must correct first.
	mend policy.Objection
	// decoders has, by topic, what stands for the present settings of its decoder.
	decoders map[string]uint32
}

func (k *Keeper) readinessOf(ctx context.Context, client *pinot.Client, table string, config pinot.TableConfig) (readiness, error) {
	r := readiness{
		hasStream: len(config.Streams) > 1,
		never:     policy.Backfillable(config).Refusal,
		mend:      topics.LeftOut(k.world.Clients().Kafka, config),
	}
	r.decoders = map[string]uint32{}
	for _, s := range config.Streams {
		r.decoders[s.Topic] = s.Decoder.Sum
	}
	if r.never != "" {
		return r, nil
	}
	if r.hasStream {
		_, misconfigured := policy.ConfiguredBackfill(table, config)
		r.mend = cmp.Or(r.mend, misconfigured)
		return r, nil
	}
	canBeSetUp, err := client.IsAtLeast15(ctx, table)
	if !canBeSetUp {
		r.never = policy.ReleaseTooOld
	}
	return r, err
}

func (k *Keeper) hasReportedGap(table string) bool {
	return slices.ContainsFunc(k.Ledger(table).Gaps, func(g journal.Gap) bool { return g.State == journal.GapReported })
}

func (k *Keeper) noteReadiness(ctx context.Context, client *pinot.Client, table string, config pinot.TableConfig) error {
	if !k.hasReportedGap(table) {
		return nil
	}
	r, err := k.readinessOf(ctx, client, table, config)
	if err != nil {
		return err
	}
	k.withState(table, func(state *tableState) { state.readiness = r })
	return nil
}

// stepsFor returns the ways to settle a gap, if it waits for a person.
func stepsFor(g journal.Gap, r readiness, hasKafka, optedIn bool) ([]Step, Way) {
	dismiss := command.Dismiss(g.Table, g.ID)
	toCopy := stepsToCopy(g, r, hasKafka, optedIn)
	way := wayBack(g, r, toCopy)
	switch {
	case way != "":
		return append(stepsBack(g, way, toCopy), Step{"To give them up", dismiss}), way
	case g.State == journal.GapReported:
		return append(toCopy, Step{"To give them up", dismiss}), ""
	case g.HasUnacceptedLoss():
		return []Step{{"To accept the loss", dismiss}}, ""
	}
	return nil, ""
}

// stepsToCopy are in the only order that works: a setup needs Kafka access, and so does a config that opts a table in.
func stepsToCopy(g journal.Gap, r readiness, hasKafka, optedIn bool) []Step {
	if r.never != "" {
		return []Step{{Text: "The table can have no backfill stream (" + string(r.never) + "), so load the records by other means."}}
	}
	var steps []Step
	if !hasKafka {
		steps = append(steps, Step{Text: "start the remediator with --kafka.enabled."})
	}
	if r.mend.Refusal != "" {
		steps = append(steps, Step{Text: "correct this: " + r.mend.Detail})
	}
	if !r.hasStream {
		steps = append(steps, Step{"set the table up", command.Setup(g.Table)})
	}
	if !optedIn {
		steps = append(steps, Step{Text: "set freshness: true for the table, under remediation.tables in the remediator's config."})
	}
	var from []command.Flag
	if g.Unproved { // its reason says which offset
		from = append(from, command.From("OFFSET"))
	}
	backfill := command.Backfill(g.Table, g.ID, from...)
	if len(steps) == 0 {
		return []Step{{"To copy them", backfill}}
	}
	steps[0].Text = "To copy them, first " + steps[0].Text
	for i := 1; i < len(steps); i++ {
		steps[i].Text = "Then " + steps[i].Text
	}
	return append(steps, Step{"Then start the copy", backfill})
}

// notReadyFor refuses a copy with all that it still needs, so that a person does not meet one refusal after another.
func (k *Keeper) notReadyFor(ctx context.Context, g journal.Gap, config pinot.TableConfig, objection policy.Objection) error {
	clients := k.world.Clients()
	r, err := k.readinessOf(ctx, clients.Pinot, g.Table, config)
	if err != nil {
		return err
	}
	var sentences []string
	for _, step := range stepsToCopy(g, r, clients.Kafka != nil, k.world.optedIn(g.Table)) {
		sentences = append(sentences, strings.TrimSuffix(step.String(), ".")+".")
	}
	return refusal(policy.Objection{Refusal: cmp.Or(r.never, objection.Refusal), Detail: strings.Join(sentences, " ")})
}
