// Package issuer gets OAuth2 tokens, and renews them. It follows no redirect, and its errors quote no secret.
package issuer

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

	"github.com/pinot-guard/pinot-guard/internal/redact"
)

const (
	timeout = 10 * time.Second
	// assumedLife is that of a token whose issuer does not say when it expires.
	assumedLife = time.Minute
	// retryAfter keeps a failing issuer from being asked at every request, while the old token still works.
	retryAfter = 10 * time.Second
)

// A Grant trades a secret for a token, with the HTTP client in ctx. It is called once at a time.
type Grant func(ctx context.Context, secret string) (*oauth2.Token, error)

// Tokens keeps a token fresh. It is safe for concurrent use.
type Tokens struct {
	Grant     Grant
	Secret    func(context.Context) (string, error) // called at each use; a new secret gets a new token
	Transport http.RoundTripper

	secrets redact.Secrets

	mu         sync.Mutex
	lastSecret string
	token      string
	renewAt    time.Time
	expiry     time.Time
}

// Token returns a token that has a fifth of its life left, or less while the issuer fails.
func (t *Tokens) Token(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	t.mu.Lock()
	defer t.mu.Unlock()
	secret, err := t.Secret(ctx)
	isDue := secret != t.lastSecret || !time.Now().Before(t.renewAt) || t.hasExpired()
	if err == nil && isDue {
		err = t.renew(ctx, secret)
	}
	if err != nil && t.hasExpired() {
		return "", fmt.Errorf("get an OAuth2 token: %w", t.secrets.Error(err))
	}
	return t.token, nil
}

func (t *Tokens) hasExpired() bool { return !time.Now().Before(t.expiry) }

func (t *Tokens) renew(ctx context.Context, secret string) error {
	t.lastSecret = secret
	token, err := t.ask(ctx, secret)
	now := time.Now()
	if err != nil {
		t.renewAt = now.Add(retryAfter)
		return err
	}
	t.token = token.AccessToken
	t.expiry = token.Expiry
	if t.expiry.IsZero() {
		t.expiry = now.Add(assumedLife)
	}
	t.renewAt = t.expiry.Add(-t.expiry.Sub(now) / 5)
	return nil
}

func (t *Tokens) ask(ctx context.Context, secret string) (*oauth2.Token, error) {
	if err := ctx.Err(); err != nil { // it has waited for another caller's request
		return nil, err
	}
	t.secrets.Add(secret)
	t.secrets.Add(url.QueryEscape(secret)) // as it is inside the Authorization header
	client := &http.Client{
		Transport:     t.Transport,
		Timeout:       timeout, // not every grant gives its request the context
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	token, err := t.Grant(context.WithValue(ctx, oauth2.HTTPClient, client), secret)
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The library's message has the whole reply, which may be a long page, or hold a token.
		reason := strings.TrimSpace(refusal.ErrorCode + " " + refusal.ErrorDescription)
		return nil, fmt.Errorf("token_url answered %s %.300q", refusal.Response.Status, t.secrets.Hide(reason))
	}
	if failure, ok := errors.AsType[*url.Error](err); ok { // its message has the URL, whose query may hold a secret
		return nil, fmt.Errorf("call token_url: %w", failure.Err)
	}
	return token, err
}
