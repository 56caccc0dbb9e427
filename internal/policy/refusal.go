package policy

import (
	"fmt"
	"slices"

	"github.com/pinot-guard/pinot-guard/internal/command"
)

// A Refusal names why nothing is changed.
type Refusal string

// The refusals that protect data.
const (
	EvidenceIncomplete Refusal = "evidence_incomplete"
	PausedByOthers     Refusal = "paused_by_others"
	TableDisabled      Refusal = "table_disabled"
	Rebalancing        Refusal = "rebalancing"
	NoSafeCure         Refusal = "no_safe_cure"
	NoCureLeft         Refusal = "no_cure_left"
	NotApplicable      Refusal = "not_applicable"
	ServerRestarting   Refusal = "server_restarting"
	CommitPending      Refusal = "commit_pending"
	OrderSensitive     Refusal = "order_sensitive_upsert"
	DedupNotOptedIn    Refusal = "dedup_not_opted_in"
	RecordsExpired     Refusal = "records_expired"
	SegmentTooOld      Refusal = "segment_too_old"
	StreamChanged      Refusal = "stream_changed"
	ReplayUnproven     Refusal = "replay_unproven"
	CopiesDiffer       Refusal = "copies_differ"
	TopicRemoved       Refusal = "topic_removed"
	ErrorSegments      Refusal = "error_segments"
	StreamSlow         Refusal = "stream_slow"
	MaySkipRecords     Refusal = "may_skip_records"
	MayRepeatRecords   Refusal = "may_repeat_records"
	CannotDrain        Refusal = "cannot_drain"
	PauseNotOptedIn    Refusal = "pause_not_opted_in"
	AwaitingPeer       Refusal = "awaiting_peer"
	ReplicaShort       Refusal = "replica_short"
	ReplicaStuck       Refusal = "replica_stuck"
	NeedsConfigChange  Refusal = "needs_config_change"
	SealsDropped       Refusal = "seals_dropped_records"
)

// The refusals of a skip.
const (
	FreshnessOff      Refusal = "freshness_off"
	UpsertTable       Refusal = "upsert_table"
	DedupTable        Refusal = "dedup_table"
	PartitionedTable  Refusal = "partitioned_table"
	PauselessTable    Refusal = "pauseless_table"
	UnsupportedStream Refusal = "unsupported_stream"
	NoKafkaAccess     Refusal = "no_kafka_access"
	ReleaseTooOld     Refusal = "release_too_old"
	BackfillNotReady  Refusal = "backfill_not_ready"
	AutoResetSet      Refusal = "auto_reset_set"
	TableStalled      Refusal = "table_stalled"
	RetentionTooShort Refusal = "retention_too_short"
)

// The refusals of a restart.
const (
	OnlyReplica       Refusal = "only_replica"
	OtherServerDown   Refusal = "server_down"
	OtherTableStopped Refusal = "other_table_stopped"
	NoRestartTarget   Refusal = "no_restart_target"
	DisruptionBudget  Refusal = "disruption_budget"
	RestartDenied     Refusal = "restart_denied"
	RestartsStopped   Refusal = "restarts_stopped"
	SameServer        Refusal = "same_server"
	CatchUpUnproven   Refusal = "catch_up_unproven"
)

// The refusals that are brakes.
const (
	RemedyNotAllowed Refusal = "remedy_not_allowed"
	TableExcluded    Refusal = "table_excluded"
	RowsLost         Refusal = "rows_lost"
	OnHold           Refusal = "on_hold"
	Storm            Refusal = "storm"
	SameOffset       Refusal = "same_offset"
	BudgetSpent      Refusal = "budget_spent"
	Cooldown         Refusal = "cooldown"
	TooManyRepairs   Refusal = "too_many_repairs"
)

// Refusals lists every refusal.
func Refusals() []Refusal {
	return append([]Refusal{
		EvidenceIncomplete, PausedByOthers, TableDisabled, Rebalancing, NoSafeCure, NoCureLeft, NotApplicable, ServerRestarting,
		CommitPending, OrderSensitive, DedupNotOptedIn, RecordsExpired, SegmentTooOld, StreamChanged, ReplayUnproven, CopiesDiffer,
		ErrorSegments, StreamSlow, MaySkipRecords, MayRepeatRecords, CannotDrain, PauseNotOptedIn, AwaitingPeer, ReplicaShort, ReplicaStuck,
		FreshnessOff, UpsertTable, DedupTable, PartitionedTable, PauselessTable, UnsupportedStream, NoKafkaAccess, ReleaseTooOld,
		BackfillNotReady, AutoResetSet, TableStalled, RetentionTooShort,
		OnlyReplica, OtherServerDown, OtherTableStopped, NoRestartTarget, DisruptionBudget, RestartDenied, RestartsStopped, SameServer,
		CatchUpUnproven, TopicRemoved, NeedsConfigChange, SealsDropped,
	}, brakeRefusals...)
}

var brakeRefusals = []Refusal{RemedyNotAllowed, TableExcluded, RowsLost, OnHold, Storm, SameOffset, BudgetSpent, Cooldown, TooManyRepairs}

// IsGuards reports whether a refusal is a guard's, and not a brake's.
func (r Refusal) IsGuards() bool { return r != "" && !slices.Contains(brakeRefusals, r) }

// Passes reports whether a refusal ends with time or with a release, and leaves the plan as it was.
func (r Refusal) Passes() bool {
	return slices.Contains([]Refusal{OnHold, Storm, SameOffset, BudgetSpent, Cooldown, TooManyRepairs}, r)
}

// Queues reports whether a table that is refused for this only has to wait for its turn.
func (r Refusal) Queues() bool { return r == Storm || r == TooManyRepairs }

// An Objection is a refusal, and what a person should know or do about it. The zero value is none.
type Objection struct {
	Refusal Refusal `json:"refusal,omitempty"`
	Detail  string  `json:"detail,omitempty"`
	// PartOf is the incident that deals with the fault, if it is a whole server's.
	PartOf uint64 `json:"part_of,omitempty"`
}

var none Objection

// PlanOutdated is the answer when the actions that a person has confirmed no longer fit the table.
var PlanOutdated = NotApplicable.because("The table has changed since the plan was made. Run the command again.")

// NoLongerStalled is the answer when the table has got well between a person's plan and its turn.
var NoLongerStalled = NotApplicable.because("The table is consuming again, so nothing was changed.")

// RequestCutShort is the answer to a request that had changed nothing when the remediator stopped.
var RequestCutShort = NotApplicable.because("The remediator was stopped before it changed anything. Run the command again.")

// CureUnfinished is the answer when a restart has cleared the way for a step, and the look after it shows too little to take that.
func CureUnfinished(table string) Objection {
	return EvidenceIncomplete.because("The restart worked, but the table has not been seen to consume, and its next step is not clear. Run %s.", command.Heal(table))
}

// RepairCutShort is the answer to a request whose restart or stand-down was proved by a later process, which starts nothing for it.
func RepairCutShort(table string) Objection {
	return NotApplicable.because("The remediator was stopped before the repair's remaining steps. Run %s for those.", command.Heal(table))
}

func (r Refusal) because(format string, args ...any) Objection {
	return Objection{Refusal: r, Detail: fmt.Sprintf(format, args...)}
}
