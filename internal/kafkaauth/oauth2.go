package kafkaauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/pinot-guard/pinot-guard/internal/redact"
)

// assumedLife is that of a token whose issuer does not say when it expires.
const assumedLife = time.Minute

// ClientCredentials gets tokens by OAuth2's client credentials grant. It is safe for concurrent use.
type ClientCredentials struct {
	Config clientcredentials.Config // without the secret
	Secret func() (string, error)   // called for each new token
	Client *http.Client

	secrets redact.Secrets

	mu      sync.Mutex
	token   string
	renewAt time.Time
	expiry  time.Time
}

// Token returns a token that has a fifth of its life left, or less while the issuer fails.
func (c *ClientCredentials) Token(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().Before(c.renewAt) {
		return c.token, nil
	}
	err := c.renew(ctx)
	if err != nil && !time.Now().Before(c.expiry) {
		return "", fmt.Errorf("get an OAuth2 token: %w", c.secrets.Error(err))
	}
	return c.token, nil
}

func (c *ClientCredentials) renew(ctx context.Context) error {
	secret, err := c.Secret()
	if err != nil {
		return err
	}
	c.secrets.Add(secret)
	c.secrets.Add(url.QueryEscape(secret)) // as it is inside the Authorization header
	c.Config.ClientSecret = secret
	token, err := c.Config.Token(context.WithValue(ctx, oauth2.HTTPClient, c.Client))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The library's message has the whole reply, which may be a long page, or hold a token.
		reason := strings.TrimSpace(refusal.ErrorCode + " " + refusal.ErrorDescription)
		return fmt.Errorf("token_url answered %s %.300q", refusal.Response.Status, c.secrets.Hide(reason))
	}
	if err != nil {
		return err
	}
	now := time.Now()
	c.token = token.AccessToken
	c.expiry = token.Expiry
	if c.expiry.IsZero() {
		c.expiry = now.Add(assumedLife)
	}
	c.renewAt = c.expiry.Add(-c.expiry.Sub(now) / 5)
	return nil
}
