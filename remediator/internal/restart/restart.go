// Package restart restarts one Pinot server: by evicting its pod, or by calling a webhook of the user's.
// It does not judge whether a restart is safe for Pinot.
package restart

import (
	"context"
	"errors"
	"fmt"

	"github.com/pinot-guard/pinot-guard/shared/config"
)

// A Target is what a restart acts on. It is kept in the journal.
type Target struct {
	// Server is Pinot's instance id.
	Server string `json:"server"`
	// Name is for people, such as "pod pinot/pinot-server-1" or "the restart webhook".
	Name string `json:"name"`
	// UID pins the pod: one that has taken its name since is never evicted.
	UID       string `json:"uid,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Pod       string `json:"pod,omitempty"`
}

// A Cause tells the webhook why a server is restarted.
type Cause struct{ Cluster, Incident, Table, Reason string }

// A Way restarts servers. It is safe for concurrent use.
type Way interface {
	// Locate finds a server's target, and changes nothing. A *Refusal says that a restart would be refused now.
	// Any other error means that the answer could not be read.
	Locate(ctx context.Context, server string) (Target, error)
	// Restart sends at most one request for a target that Locate returned, and does not wait for the server.
	// After any error but a *Refusal, the server may or may not have been restarted.
	Restart(ctx context.Context, target Target, cause Cause) error
}

// New returns the way that the settings name, or nil if they name none. It makes no request.
func New(settings config.RestartSettings) (Way, error) {
	switch {
	case settings.Kubernetes != nil:
		return newKubernetes(*settings.Kubernetes)
	case settings.Webhook != nil:
		return newWebhook(*settings.Webhook)
	}
	return nil, nil
}

// Check is New for a config that may be checked outside the pod in which it is to run.
func Check(settings config.RestartSettings) error {
	_, err := New(settings)
	if errors.Is(err, errNoServiceAccount) {
		return nil
	}
	return err
}

// A RefusalKind says what stands in the way of a restart.
type RefusalKind string

const (
	// NoSingleTarget means that the server has no pod, or several, or that its pod has changed.
	NoSingleTarget RefusalKind = "no_single_target"
	// Disruption means that a disruption budget forbids the eviction.
	Disruption RefusalKind = "disruption"
	// Denied means that Kubernetes or the webhook does not let us.
	Denied RefusalKind = "denied"
)

// A Refusal is an error after which the server was certainly not restarted.
type Refusal struct {
	Kind RefusalKind
	// Text is full sentences, and says what to do.
	Text string
}

func (r *Refusal) Error() string { return r.Text }

func refuse(kind RefusalKind, format string, args ...any) error {
	return &Refusal{Kind: kind, Text: fmt.Sprintf(format, args...)}
}
