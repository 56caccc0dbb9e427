package config

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	promconfig "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"
)

// RestartSettings says how a server is restarted, and how often. It allows nothing by itself: restart-server must be among the remedies.
type RestartSettings struct {
	// Budget is how many restarts the whole cluster gets in a BudgetWindow.
	Budget       int            `yaml:"budget"`
	BudgetWindow model.Duration `yaml:"budget_window"`
	// Timeout is how long a server may take to come back, load its segments and catch up.
	Timeout    model.Duration     `yaml:"timeout"`
	Kubernetes *RestartKubernetes `yaml:"kubernetes"`
	Webhook    *RestartWebhook    `yaml:"webhook"`
}

// RestartKubernetes names the pods that may be evicted.
type RestartKubernetes struct {
	Namespace string `yaml:"namespace"`
	Selector  string `yaml:"selector"`
	// KubeconfigFile is for a remediator outside the cluster. Without it, the pod's service account is used.
	KubeconfigFile string `yaml:"kubeconfig_file"`
}

// RestartWebhook is a service of the user's that restarts the server that it is told.
type RestartWebhook struct {
	URL        string                       `yaml:"url"`
	URLFile    string                       `yaml:"url_file"`
	HTTPConfig *promconfig.HTTPClientConfig `yaml:"http_config"`
}

func defaultRestart() RestartSettings {
	return RestartSettings{Budget: 3, BudgetWindow: model.Duration(24 * time.Hour), Timeout: model.Duration(30 * time.Minute)}
}

func (r RestartSettings) hasWay() bool { return r.Kubernetes != nil || r.Webhook != nil }

func (r *RestartSettings) validate() error {
	switch {
	case r.Kubernetes != nil && r.Webhook != nil:
		return errors.New("takes kubernetes or webhook, not both")
	case r.Timeout <= 0:
		return errors.New("timeout must be more than 0, such as 30m")
	}
	return nil
}

func (k *RestartKubernetes) validate() error {
	switch {
	case strings.TrimSpace(k.Namespace) == "":
		return errors.New("needs namespace, where Pinot's servers run")
	case strings.TrimSpace(k.Selector) == "":
		return errors.New("needs selector, the labels of the servers' pods, such as app=pinot,component=server")
	}
	return nil
}

// CheckFile says why the kubeconfig file cannot be found, if there is one. Unlike client-go, it quotes no secret.
func (k RestartKubernetes) CheckFile() error {
	if k.KubeconfigFile == "" {
		return nil
	}
	if _, err := os.Stat(k.KubeconfigFile); err != nil {
		return secretFile{"kubeconfig_file", k.KubeconfigFile}.unreadable(err)
	}
	return nil
}

func (w *RestartWebhook) validate() error {
	if (w.URL == "") == (w.URLFile == "") {
		return errors.New("needs one of url and url_file")
	}
	if w.URL == "" {
		return nil
	}
	_, err := w.Address()
	return err
}

// Address returns the URL that is called. An error does not quote it, as it may hold a secret.
func (w RestartWebhook) Address() (string, error) {
	address := strings.TrimSpace(w.URL)
	if w.URLFile != "" {
		var err error
		address, err = secretFile{"url_file", w.URLFile}.read()
		if err != nil {
			return "", fmt.Errorf("the restart webhook's %w", err)
		}
	}
	if _, ok := parseWebAddress(address); !ok {
		return "", errors.New("the restart webhook's URL does not start with http:// or https://")
	}
	return address, nil
}

// Transport applies the webhook's credentials, TLS and proxy settings.
func (w RestartWebhook) Transport() (http.RoundTripper, error) {
	settings := promconfig.DefaultHTTPClientConfig
	if w.HTTPConfig != nil {
		settings = *w.HTTPConfig
	}
	return transport(settings, "restart webhook")
}
