// Package config reads the one config file that the exporter and the remediator share. Every key is optional.
package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	promconfig "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"

	"github.com/pinot-guard/pinot-guard/internal/suggest"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// Config is the config file.
type Config struct {
	Controller  promconfig.HTTPClientConfig `yaml:"controller"`
	Broker      promconfig.HTTPClientConfig `yaml:"broker"`
	Kafka       Kafka                       `yaml:"kafka"`
	Diagnosis   Diagnosis                   `yaml:"diagnosis"`
	NeverIdle   NeverIdle                   `yaml:"never_idle"`
	Remediation Remediation                 `yaml:"remediation"`
	Webhook     Webhook                     `yaml:"webhook"`
	Slack       Slack                       `yaml:"slack"`

	AcceptedLosses AcceptedLosses `yaml:"accepted_losses"`
	Owners         Owners         `yaml:"owners"`
}

// Diagnosis holds the judge's allowances.
type Diagnosis struct {
	CommitGrace  model.Duration `yaml:"commit_grace"`
	RestartGrace model.Duration `yaml:"restart_grace"`
	ResumeGrace  model.Duration `yaml:"resume_grace"`
	MarkerLag    int64          `yaml:"marker_lag"`
}

// Limits returns the allowances in the judge's form.
func (d Diagnosis) Limits() health.Limits {
	return health.Limits{
		CommitGrace: time.Duration(d.CommitGrace), RestartGrace: time.Duration(d.RestartGrace),
		ResumeGrace: time.Duration(d.ResumeGrace), MarkerLag: d.MarkerLag,
	}
}

// Webhook says where the remediator's keys are.
type Webhook struct {
	KeyFile     string `yaml:"key_file"`
	ReadKeyFile string `yaml:"read_key_file"`
}

// Slack says where the address of the remediator's notices is.
type Slack struct {
	WebhookURLFile string `yaml:"webhook_url_file"`
}

// Default returns the config of an empty file.
func Default() *Config {
	limits := health.DefaultLimits()
	return &Config{
		Controller: promconfig.DefaultHTTPClientConfig,
		Broker:     promconfig.DefaultHTTPClientConfig,
		Diagnosis: Diagnosis{
			CommitGrace: model.Duration(limits.CommitGrace), RestartGrace: model.Duration(limits.RestartGrace),
			ResumeGrace: model.Duration(limits.ResumeGrace), MarkerLag: limits.MarkerLag,
		},
		Remediation: defaultRemediation(),
	}
}

// A Pattern is a regular expression that must match the whole of a Kafka address. The zero Pattern matches every one.
type Pattern struct {
	expression string
	re         *regexp.Regexp
}

// UnmarshalText compiles the pattern.
func (p *Pattern) UnmarshalText(text []byte) error {
	expression := strings.TrimSpace(string(text))
	if _, err := regexp.Compile(expression); err != nil {
		return fmt.Errorf("%w; this is a regular expression, in which .* stands for anything", err)
	}
	// kafka-* is valid, and would quietly match next to nothing.
	if regexp.MustCompile(`^[\w-]+(\.[\w-]+)?[_-]\*$`).MatchString(expression) {
		return fmt.Errorf("%q looks like a glob, but is read as a regular expression; did you mean %s.*?", expression, strings.TrimSuffix(expression, "*"))
	}
	var err error
	p.expression = expression
	p.re, err = regexp.Compile("^(?:" + expression + ")$")
	return err
}

func oneOf[T ~string](given string, choices ...T) (T, error) {
	if slices.Contains(choices, T(given)) {
		return T(given), nil
	}
	var names []string
	for _, choice := range choices {
		names = append(names, string(choice))
	}
	return "", fmt.Errorf("%q is not one of %s%s", given, strings.Join(names, ", "), suggest.DidYouMean(given, names))
}
