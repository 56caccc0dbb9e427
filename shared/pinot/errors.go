package pinot

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"golang.org/x/oauth2"

	"github.com/pinot-guard/pinot-guard/internal/untrusted"
)

// Errors that callers tell apart with errors.Is.
var (
	ErrUnreachable = errors.New("unreachable")
	ErrDenied      = errors.New("access denied")
	// ErrNotFound means that Pinot itself says that the table, segment, instance or znode does not exist. A proxy's 404 is only a failed read.
	ErrNotFound = errors.New("not found")
	// ErrNoRoute means that Pinot itself says that its release lacks the route. It says nothing of the thing that was asked about.
	ErrNoRoute = errors.New("no such route")
	// ErrOutcomeUnknown means that a change may or may not have been applied. Read the state before sending it again.
	ErrOutcomeUnknown = errors.New("the outcome is unknown")
)

// A statusError is a reply other than 2xx.
type statusError struct {
	status int
	text   string
	// meaning is ErrNotFound or ErrNoRoute for a 404 of Pinot's own.
	meaning error
}

func (e *statusError) Error() string { return e.text }

func (e *statusError) Is(target error) bool {
	switch target {
	case ErrNotFound, ErrNoRoute:
		return errors.Is(e.meaning, target)
	case ErrDenied:
		return e.status == http.StatusUnauthorized || e.status == http.StatusForbidden
	case ErrUnreachable:
		return isGatewayStatus(e.status)
	}
	return false
}

func hasStatus(err error, status int) bool {
	e, ok := errors.AsType[*statusError](err)
	return ok && e.status == status
}

func (r request) String() string {
	path, _, _ := strings.Cut(r.path, "?")
	return r.method + " " + path
}

func (s *service) unreachable(r request, err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err // its URL is not the one that was tried
	}
	if e, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its text is a reply that may quote the client's secret
		err = fmt.Errorf("the OAuth2 token endpoint answered %d: check oauth2 in the config file", e.Response.StatusCode)
	}
	if strings.Contains(err.Error(), "malformed ") { // net/http quotes a reply that is not HTTP
		err = fmt.Errorf("its reply is not HTTP: %s", s.clip(err.Error()))
	}
	err = s.secrets.Error(err)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no reply within %s: %w", s.timeout, err)
	}
	return fmt.Errorf("%s: the %s is %w: %w", r, s.role, ErrUnreachable, err)
}

func (s *service) checkReply(r request, resp *http.Response) error {
	page := strings.Contains(resp.Header.Get("Content-Type"), "text/html")
	ok := resp.StatusCode/100 == 2
	if ok && !page {
		return nil
	}
	var why string
	var meaning error
	switch {
	case resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden:
		why = "check the " + s.role + "'s credentials, and that they cover this table"
	case resp.StatusCode/100 == 3:
		why = "a redirect, which is not followed: give the address that it leads to, or credentials if it is a login page"
	case page:
		why = "an HTML page, not Pinot's JSON: a proxy or a login page answered, or the address has a wrong path"
	case resp.StatusCode == http.StatusNotFound:
		body := readErrorBody(resp.Body)
		meaning = meaningOf404(body)
		why = s.clip(errorText(body))
		if meaning == nil {
			why = strings.TrimSuffix(notFromPinot+": "+why, ": ")
		}
	default:
		why = s.clip(errorText(readErrorBody(resp.Body)))
	}
	text := strings.TrimSuffix(fmt.Sprintf("%s: the %s answered %d: %s", r, s.role, resp.StatusCode, why), ": ")
	return &statusError{status: resp.StatusCode, text: text, meaning: meaning}
}

const notFromPinot = "not in Pinot's words, so check the address and any proxy (one that hides an optional route must answer 403)"

const maxErrorBytes = 16 << 10

func readErrorBody(body io.Reader) []byte {
	text, err := io.ReadAll(io.LimitReader(body, maxErrorBytes))
	if cut := err != nil || len(text) == maxErrorBytes; cut { // the last word may be too little of a secret to be known for one
		text = bytes.TrimRightFunc(text, func(r rune) bool { return !unicode.IsSpace(r) })
	}
	return text
}

func errorText(body []byte) string {
	var reply struct {
		Error string `json:"error"`
	}
	if json.Unmarshal(body, &reply) == nil {
		return reply.Error
	}
	return string(body)
}

// clip quotes text from Pinot, or from a proxy, as one short line with no secret. All such text in an error goes through it.
func (s *service) clip(text string) string {
	const mostRunes = 400
	return untrusted.Quote(s.withoutSecrets(text, mostRunes))
}

func (s *service) unreadable(r request, err error) error {
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	limit, overLimit := errors.AsType[limitError](err)
	switch {
	case overLimit:
		return fmt.Errorf("%s: the %s's reply is over the limit of %w", r, s.role, limit)
	case tooLarge:
		return fmt.Errorf("%s: the %s's reply is over the limit of %d MiB", r, s.role, r.maxBytes>>20)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%s: the %s's reply did not end within %s", r, s.role, s.timeout)
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return fmt.Errorf("%s: the %s's reply was cut short", r, s.role)
	}
	return fmt.Errorf("%s: the %s's reply is not Pinot's JSON: %s", r, s.role, s.clip(err.Error()))
}
