package config

import (
	"errors"
	"net/http"
	"os"
	"strings"

	promconfig "github.com/prometheus/common/config"
)

// Key returns the remediator's key.
func (w Webhook) Key() (string, error) {
	key, err := secretFile{"webhook.key_file", w.KeyFile}.readOr("PINOT_GUARD_WEBHOOK_KEY")
	if err == nil && key == "" {
		err = errors.New("no key: set PINOT_GUARD_WEBHOOK_KEY, or webhook.key_file in the config file")
	}
	return BareToken(key), err
}

// ReadKey returns the key that can only read, or "" if there is none.
func (w Webhook) ReadKey() (string, error) {
	key, err := secretFile{"webhook.read_key_file", w.ReadKeyFile}.readOr("PINOT_GUARD_READ_KEY")
	return BareToken(key), err
}

const slackVariable = "SLACK_WEBHOOK_URL"

// URL returns the address of Slack's incoming webhook, or "" if there is none.
func (s Slack) URL() (string, error) {
	address, err := secretFile{"slack.webhook_url_file", s.WebhookURLFile}.readOr(slackVariable)
	if _, ok := parseWebAddress(address); address != "" && !ok {
		return "", errors.New("the Slack webhook URL does not start with https://")
	}
	return address, err
}

// IsOff reports whether no address is given. It reads no file.
func (s Slack) IsOff() bool {
	return s.WebhookURLFile == "" && strings.TrimSpace(os.Getenv(slackVariable)) == ""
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
