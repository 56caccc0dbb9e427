package config

import (
	"errors"
	"slices"
	"time"

	"github.com/prometheus/common/model"
)

// A Remedy is one way to change Pinot.
type Remedy string

// The remedies, from the narrowest to the widest.
const (
	Reload        Remedy = "reload" // of finished segments, like the next
	Upload        Remedy = "upload"
	StandDown     Remedy = "stand-down"
	Reset         Remedy = "reset"
	ForceCommit   Remedy = "force-commit"
	Validate      Remedy = "validate"
	Resume        Remedy = "resume"
	PauseResume   Remedy = "pause-resume"
	RestartServer Remedy = "restart-server" // touches every table on the server, so it is off unless the config names it
	FillPartition Remedy = "fill-partition" // can repeat records, so only a person may ask for it
	Reopen        Remedy = "reopen"         // gives a segment up, so only a person who accepts the loss may ask for it
	Skip          Remedy = "skip"           // jumps to the end of the stream, on tables with Freshness
)

func automaticRemedies() []Remedy {
	return []Remedy{StandDown, Reset, ForceCommit, Validate, Resume, PauseResume, Reload, Upload}
}

// UnmarshalText takes the name of a remedy.
func (r *Remedy) UnmarshalText(text []byte) (err error) {
	*r, err = oneOf(string(text), append(automaticRemedies(), RestartServer, FillPartition, Reopen, Skip)...)
	return err
}

// Remediation narrows what the remediator may do, and sets its brakes.
type Remediation struct {
	TableSettings `yaml:",inline"`
	MaxConcurrent int `yaml:"max_concurrent"`
	// MaxConcurrentAfterStorm is how far repairs may widen after a storm. If a file sets only MaxConcurrent, Load makes it the same.
	MaxConcurrentAfterStorm int             `yaml:"max_concurrent_after_storm"`
	StormTables             int             `yaml:"storm_tables"`
	StormWindow             model.Duration  `yaml:"storm_window"`
	KeepIncidents           int             `yaml:"keep_incidents"`
	Restart                 RestartSettings `yaml:"restart"`
	Tables                  []TableRule     `yaml:"tables"`

	origin origin
}

const tableRulesPath = "remediation.tables"

// TableSettings are the settings that a table may have of its own.
type TableSettings struct {
	// DryRun keeps a table as it would be with the gates closed.
	DryRun       bool           `yaml:"dry_run"`
	Remedies     []Remedy       `yaml:"remedies"`
	Cooldown     model.Duration `yaml:"cooldown"`
	Budget       int            `yaml:"budget"`
	BudgetWindow model.Duration `yaml:"budget_window"`
	// MaxReplayAge is a user's word that the stream holds every record which is younger. It stands in for Kafka access. 0 vouches for nothing.
	MaxReplayAge        model.Duration `yaml:"max_replay_age"`
	ReplayDedup         bool           `yaml:"replay_dedup"`
	PauseWithoutComment bool           `yaml:"pause_without_comment"`
	// Freshness allows skips, and has gaps copied to the backfill stream, at no more than BackfillRate records a second.
	Freshness    bool `yaml:"freshness"`
	BackfillRate int  `yaml:"backfill_rate"`
}

// A TableRule gives the matching tables other settings. Load fills those that it leaves out from the general ones.
type TableRule struct {
	Match         Tables `yaml:"match"`
	TableSettings `yaml:",inline"`

	origin origin
}

func defaultRemediation() Remediation {
	return Remediation{
		TableSettings: TableSettings{
			Remedies: automaticRemedies(), Cooldown: model.Duration(15 * time.Minute),
			Budget: 3, BudgetWindow: model.Duration(24 * time.Hour), BackfillRate: 5000,
		},
		MaxConcurrent: 2, MaxConcurrentAfterStorm: 24, StormTables: 5, StormWindow: model.Duration(10 * time.Minute), KeepIncidents: 5000,
		Restart: defaultRestart(),
	}
}

// For returns a table's settings: those of the first rule that matches, or else the general ones.
func (r Remediation) For(table string) TableSettings {
	for _, rule := range r.Tables {
		if rule.Match.Match(table) {
			return rule.TableSettings
		}
	}
	return r.TableSettings
}

func (r Remediation) listed() []listedRule {
	var rules []listedRule
	for _, rule := range r.Tables {
		rules = append(rules, listedRule{rule.Match, rule.origin.line})
	}
	return rules
}

func (s *TableSettings) validate() error {
	switch {
	case slices.Contains(s.Remedies, FillPartition):
		return errors.New("remedies: fill-partition can repeat records, so it runs only from heal")
	case slices.Contains(s.Remedies, Reopen):
		return errors.New("remedies: reopen can lose records, so it runs only from heal --accept-loss")
	case slices.Contains(s.Remedies, Skip):
		return errors.New("remedies: skip is no cure for a stall; allow it with freshness: true")
	case s.BackfillRate < 1:
		return errors.New("backfill_rate must be at least 1 record a second")
	}
	return nil
}

func (r *TableRule) validate() error {
	if r.Match.IsZero() {
		return errors.New("needs match, the tables that it is for")
	}
	return r.TableSettings.validate()
}

func (r *Remediation) validate() error {
	if r.MaxConcurrent < 1 || r.StormTables < 2 || r.KeepIncidents < 1 {
		return errors.New("max_concurrent and keep_incidents must be at least 1, and storm_tables at least 2")
	}
	if r.MaxConcurrentAfterStorm < 1 {
		return errors.New("max_concurrent_after_storm must be at least 1")
	}
	if r.NamesRestart() && !r.Restart.hasWay() {
		return errors.New("restart-server needs a way to restart a server: set restart.kubernetes or restart.webhook")
	}
	return r.TableSettings.validate()
}

// NamesRestart reports whether restart-server is among the remedies of any table.
func (r Remediation) NamesRestart() bool {
	names := func(rule TableRule) bool { return slices.Contains(rule.Remedies, RestartServer) }
	return slices.Contains(r.Remedies, RestartServer) || slices.ContainsFunc(r.Tables, names)
}

// HasDryRun reports whether any table is kept in dry run.
func (r Remediation) HasDryRun() bool {
	return r.DryRun || slices.ContainsFunc(r.Tables, func(rule TableRule) bool { return rule.DryRun })
}
