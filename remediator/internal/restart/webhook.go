package restart

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/pinot-guard/pinot-guard/internal/redact"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

const longestReply = 4 << 10

// webhook asks a service of the user's to restart a server.
type webhook struct {
	settings config.RestartWebhook
	client   *http.Client
}

// A webhookRequest is the body of the call, and the only place in it for text from Pinot.
type webhookRequest struct {
	Server   string `json:"server"`
	Host     string `json:"host"`
	Port     uint16 `json:"port"`
	Cluster  string `json:"cluster"`
	Incident string `json:"incident"`
	Table    string `json:"table"`
	Reason   string `json:"reason"`
}

func newWebhook(settings config.RestartWebhook) (Way, error) {
	if _, err := settings.Address(); err != nil {
		return nil, err
	}
	transport, err := settings.Transport()
	if err != nil {
		return nil, err
	}
	return webhook{settings: settings, client: clientThatSendsOnce(transport)}, nil
}

// Locate makes no request: a user's script could take any call for an order to restart.
func (w webhook) Locate(_ context.Context, server string) (Target, error) {
	if _, err := parseInstance(server); err != nil {
		return Target{}, err
	}
	if _, err := w.settings.Address(); err != nil {
		return Target{}, err
	}
	return Target{Server: server, Name: "the restart webhook"}, nil
}

func (w webhook) Restart(ctx context.Context, target Target, cause Cause) error {
	server, err := parseInstance(target.Server)
	if err != nil {
		return err
	}
	request, err := w.newRequest(ctx, webhookRequest{
		Server: target.Server, Host: server.host, Port: server.port,
		Cluster: cause.Cluster, Incident: cause.Incident, Table: cause.Table, Reason: cause.Reason,
	})
	if err != nil {
		return refuse(Denied, "The restart webhook was not called (%v). Check restart.webhook in the config.", withoutURL(err))
	}
	response, err := w.client.Do(request)
	if err != nil {
		return fmt.Errorf("call the restart webhook: %w", excerptError{secretsOf(request).Error(withoutURL(err))})
	}
	defer response.Body.Close()
	switch response.StatusCode / 100 {
	case 2:
		return nil
	case 3, 4:
		return refuse(Denied, "The restart webhook refused to restart %s, with %s. See its log, or restart the server by hand.", target.Server, describe(response))
	}
	return fmt.Errorf("the restart webhook answered %s", describe(response))
}

func (w webhook) newRequest(ctx context.Context, body webhookRequest) (*http.Request, error) {
	address, err := w.settings.Address()
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(encoded))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	return request, nil
}

func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

// describe returns a reply's status and the start of its body.
func describe(response *http.Response) string {
	status := fmt.Sprintf("HTTP %d", response.StatusCode)
	body, _ := io.ReadAll(io.LimitReader(response.Body, longestReply)) // the status is the answer, and a part of the body is still of use
	text := excerpt(secretsOf(response.Request).Hide(string(body)))
	if text == "" {
		return status
	}
	return fmt.Sprintf("%s %q", status, text)
}

// secretsOf returns what a reply must not repeat of a request. Error pages often quote its URL and headers.
func secretsOf(request *http.Request) *redact.Secrets {
	secrets := &redact.Secrets{}
	if path := request.URL.Path; len(path) > len("/") {
		secrets.Add(path)
	}
	secrets.Add(request.URL.RawQuery)
	for _, values := range request.URL.Query() {
		for _, value := range values {
			secrets.Add(value)
		}
	}
	for name, values := range request.Header {
		if name == "Content-Type" || name == "User-Agent" {
			continue
		}
		for _, value := range values {
			secrets.AddAuthorization(value)
		}
	}
	return secrets
}
