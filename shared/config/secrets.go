package config

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	promconfig "github.com/prometheus/common/config"
)

// Secrets come from a file that the config names, or else from the environment.
// Files are read at each use, so a rotated secret needs no restart.
func secret(file, variable string) (string, error) {
	if file == "" {
		return strings.TrimSpace(os.Getenv(variable)), nil
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("read a secret: %w", err)
	}
	value := strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff"))
	if value == "" {
		return "", fmt.Errorf("the secret file %s is empty", file)
	}
	return value, nil
}

// Key returns the remediator's key.
func (w Webhook) Key() (string, error) {
	key, err := secret(w.KeyFile, "PINOT_GUARD_WEBHOOK_KEY")
	if err == nil && key == "" {
		err = errors.New("no key: set PINOT_GUARD_WEBHOOK_KEY, or webhook.key_file in the config file")
	}
	return key, err
}

// ReadKey returns the key that can only read, or "" if there is none.
func (w Webhook) ReadKey() (string, error) { return secret(w.ReadKeyFile, "PINOT_GUARD_READ_KEY") }

// URL returns the address of Slack's incoming webhook, or "" if there is none.
func (s Slack) URL() (string, error) {
	address, err := secret(s.WebhookURLFile, "SLACK_WEBHOOK_URL")
	if u, parseErr := url.Parse(address); address != "" && (parseErr != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http") {
		return "", errors.New("the Slack webhook URL does not start with https://")
	}
	return address, err
}

func hasCredentials(c promconfig.HTTPClientConfig) bool {
	return c.BasicAuth != nil || c.Authorization != nil || c.OAuth2 != nil
}

// ControllerTransport applies the controller's credentials, TLS and proxy settings.
func (c *Config) ControllerTransport() (http.RoundTripper, error) {
	settings := c.Controller
	if token := strings.TrimSpace(os.Getenv("PINOT_CONTROLLER_AUTH_TOKEN")); token != "" && !hasCredentials(settings) {
		scheme, credentials, hasScheme := strings.Cut(token, " ")
		user, password, isLogin := strings.Cut(token, ":")
		switch {
		case hasScheme && !strings.Contains(scheme, ":"):
			settings.Authorization = &promconfig.Authorization{Type: scheme, Credentials: promconfig.Secret(strings.TrimSpace(credentials))}
		case isLogin:
			settings.BasicAuth = &promconfig.BasicAuth{Username: user, Password: promconfig.Secret(password)}
		default:
			settings.Authorization = &promconfig.Authorization{Type: "Bearer", Credentials: promconfig.Secret(token)}
		}
	}
	return transport(settings, "controller")
}

// BrokerTransport applies the broker's credentials, TLS and proxy settings.
func (c *Config) BrokerTransport() (http.RoundTripper, error) {
	settings := c.Broker
	user, password := strings.TrimSpace(os.Getenv("PINOT_BROKER_USER")), strings.TrimRight(os.Getenv("PINOT_BROKER_PASSWORD"), "\r\n")
	if user == "" && password != "" {
		return nil, errors.New("PINOT_BROKER_PASSWORD is set, but PINOT_BROKER_USER is not")
	}
	if user != "" && !hasCredentials(settings) {
		settings.BasicAuth = &promconfig.BasicAuth{Username: user, Password: promconfig.Secret(password)}
	}
	return transport(settings, "broker")
}

func transport(settings promconfig.HTTPClientConfig, name string) (http.RoundTripper, error) {
	// A file that cannot be read would otherwise fail every request, and look like an outage.
	var file string
	if settings.BasicAuth != nil {
		file = settings.BasicAuth.PasswordFile
	} else if settings.Authorization != nil {
		file = settings.Authorization.CredentialsFile
	}
	if _, err := secret(file, ""); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	t, err := promconfig.NewRoundTripperFromConfig(settings, name, promconfig.WithUserAgent("pinot-guard"))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return t, nil
}
