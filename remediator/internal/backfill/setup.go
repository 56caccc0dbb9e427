package backfill

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/pinot-guard/pinot-guard/internal/command"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
	"github.com/pinot-guard/pinot-guard/remediator/internal/topics"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const startTimeout = 2 * time.Minute

var topicName = regexp.MustCompile(`^[\w.-]{1,200}$`)

// A SetupRequest asks what a table needs for skips.
type SetupRequest struct {
	Table string `json:"table"`
	// By is the name of the person who asks.
	By    string `json:"by,omitempty"`
	Topic string `json:"topic,omitempty"` // by default the table's name and -backfill
	// Confirmed has the calls of a plan that a person has seen. If the plan is still the same, it is carried out.
	Confirmed []string `json:"confirmed,omitempty"`
}

// Command is what a person types to make the request.
func (r SetupRequest) Command() string {
	if r.Topic == "" {
		return command.Setup(r.Table)
	}
	return command.Setup(r.Table, command.Topic(r.Topic))
}

// A SetupPlan is what a table still needs. With no calls and no refusal, it is set up.
type SetupPlan struct {
	Table string          `json:"table"`
	Topic *topics.Spec    `json:"topic,omitempty"` // to be made
	Patch json.RawMessage `json:"patch,omitempty"` // of the table's config
	Calls []string        `json:"calls,omitempty"`
	policy.Objection
	// NotNow says why the plan cannot be carried out at the moment.
	NotNow  string `json:"not_now,omitempty"`
	OptedIn bool   `json:"opted_in"`
	Live    bool   `json:"live"`
}

// An Engine is what a setup needs of the engine.
type Engine interface {
	// Observe watches a table for the window. It fails if there is no such table.
	Observe(ctx context.Context, table string) (*facts.Look, error)
	// Perform runs do if the gates, the table filters and the hold allow it, and keeps the record in the journal.
	Perform(ctx context.Context, table, by, purpose string, calls []string, do func(ctx context.Context) error) error
	// IsLive and IsHeld only inform the plan.
	IsLive(table string) bool
	IsHeld(table string) bool
}

// An Installer gives tables their backfill streams.
type Installer struct {
	Clients  func() ledger.Clients
	Settings func() config.Remediation
	Engine   Engine
	// Window is how long Engine.Observe watches.
	Window time.Duration
}

type setupWork struct {
	SetupPlan
	brokers string
	changes []pinot.Change
	// unsafe says why the table may not be validated now, or is empty.
	unsafe string
}

// Setup plans, and carries out a plan that has been confirmed. Each step is safe to repeat after a failure.
func (i Installer) Setup(ctx context.Context, request SetupRequest) (SetupPlan, error) {
	work, err := i.plan(ctx, request)
	switch {
	case err != nil, request.Confirmed == nil, work.Refusal != "":
		return work.SetupPlan, err
	case work.unsafe != "":
		return work.SetupPlan, fmt.Errorf("%w: %s", ledger.ErrRefused, work.unsafe)
	case !slices.Equal(work.Calls, request.Confirmed):
		return work.SetupPlan, fmt.Errorf("%w: the table has changed since the plan was made; run %s again", ledger.ErrRefused, request.Command())
	}
	err = i.Engine.Perform(ctx, work.Table, request.By, "freshness setup", work.Calls, func(ctx context.Context) error {
		return work.carryOut(ctx, i.Clients(), request)
	})
	return work.SetupPlan, err
}

func (work *setupWork) carryOut(ctx context.Context, clients ledger.Clients, request SetupRequest) error {
	if work.Topic != nil {
		if err := clients.Kafka.Create(ctx, work.brokers, *work.Topic); err != nil {
			return err
		}
	}
	for _, change := range work.changes {
		err := clients.Pinot.Apply(ctx, change)
		if errors.Is(err, pinot.ErrOutcomeUnknown) {
			return fmt.Errorf("%w; run %s again, which does what is left", err, request.Command())
		}
		if err != nil {
			return err
		}
	}
	return awaitBackfillStream(ctx, clients.Pinot, work.Table)
}

func (i Installer) plan(ctx context.Context, request SetupRequest) (work setupWork, err error) {
	table := request.Table
	clients := i.Clients()
	settings := i.Settings().For(table)
	work.SetupPlan = SetupPlan{Table: table, OptedIn: settings.Freshness, Live: i.Engine.IsLive(table)}
	if request.Topic != "" && !topicName.MatchString(request.Topic) {
		return work, fmt.Errorf("%w: %.80q is not a topic's name, which has up to 200 letters, digits, dots, dashes and underscores", ledger.ErrRefused, request.Topic)
	}
	look, err := i.Engine.Observe(ctx, table)
	if err != nil {
		return work, err
	}
	if look.Failure != "" {
		return work, errors.New(look.Error)
	}
	hasAutoReset, err := clients.Pinot.IsAtLeast15(ctx, table)
	work.Objection = policy.Backfillable(look.Config)
	switch {
	case work.Refusal != "" || err != nil:
		return work, err
	case !hasAutoReset:
		work.Objection = policy.OldPinot
		return work, nil
	case clients.Kafka == nil:
		work.Objection = policy.WithoutKafka
		return work, nil
	}
	work.Objection = topics.LeftOut(clients.Kafka, look.Config)
	if work.Refusal != "" {
		return work, nil
	}
	streams := look.Config.Streams
	backfill := pinot.Stream{Brokers: streams[0].Brokers, Topic: cmp.Or(request.Topic, table+"-backfill")}
	if len(streams) == 1 {
		change := pinot.AddBackfillStream(table, look.Config, backfill.Topic)
		work.Patch = json.RawMessage(change.Patch())
		work.changes = append(work.changes, change)
	} else {
		backfill, work.Objection = policy.ConfiguredBackfill(table, look.Config)
	}
	if work.Refusal != "" {
		return work, nil
	}
	if err := work.planTopic(ctx, clients.Kafka, streams[0], backfill); err != nil || work.Refusal != "" {
		return work, err
	}
	if _, started := look.Ideal.Newest[policy.BackfillPartition()]; !started {
		const segmentLevel = false
		work.changes = append(work.changes, pinot.RunValidation(table, segmentLevel))
		work.unsafe = policy.MayValidate(policy.NewCase(look, settings, i.Window)).Detail
	}
	work.NotNow = work.unsafe
	if i.Engine.IsHeld(table) {
		work.NotNow = "Repairs are on hold. pinot-remediator status shows the hold."
	}
	for _, change := range work.changes {
		work.Calls = append(work.Calls, change.String())
	}
	return work, nil
}

func (work *setupWork) planTopic(ctx context.Context, kafka topics.Kafka, source, backfill pinot.Stream) error {
	unfit := func(err error) error {
		work.Objection = policy.Objection{Refusal: policy.BackfillNotReady, Detail: "The backfill topic will not do: " + err.Error() + "."}
		return nil
	}
	model, err := kafka.Describe(ctx, source.Brokers, source.Topic)
	if err != nil {
		return err
	}
	existing, err := kafka.Describe(ctx, backfill.Brokers, backfill.Topic)
	switch {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		work.brokers = backfill.Brokers
		work.Topic = topics.BackfillSpec(backfill.Topic, model)
		work.Calls = append(work.Calls, "Create the Kafka topic "+backfill.Topic)
		return nil
	case err != nil:
		return err
	case topics.FitForGapsOf(model, existing) != nil:
		return unfit(topics.FitForGapsOf(model, existing))
	case backfill.Backfill:
		return nil
	}
	topic, err := kafka.Topic(ctx, backfill.Brokers, backfill.Topic)
	for _, held := range topic.Partitions {
		if held.To > 0 {
			return unfit(fmt.Errorf("topic %s has been written to, so it may be another table's, and Pinot would ingest its records: name a new one with --topic", backfill.Topic))
		}
	}
	return err
}

func awaitBackfillStream(ctx context.Context, client *pinot.Client, table string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for ; ctx.Err() == nil; sleep.For(ctx, time.Second) {
		consumers, _ := client.Consumers(ctx, table) // a failure shows none
		if slices.ContainsFunc(consumers.List, func(c pinot.Consumer) bool { return c.Partition == policy.BackfillPartition() }) {
			return nil
		}
	}
	return fmt.Errorf("the table has its backfill stream, but Pinot has not begun to consume it within %s; the controller's log says why", startTimeout)
}
