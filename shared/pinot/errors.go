package pinot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// Errors that callers tell apart with errors.Is.
var (
	ErrUnreachable = errors.New("unreachable")
	ErrDenied      = errors.New("access denied")
	ErrNotFound    = errors.New("not found")
	// ErrOutcomeUnknown means that a change may or may not have been applied. Read the state before sending it again.
	ErrOutcomeUnknown = errors.New("the outcome is unknown")
)

// A statusError is a reply other than 2xx.
type statusError struct {
	status int
	text   string
}

func (e *statusError) Error() string { return e.text }

func (e *statusError) Is(target error) bool {
	switch target {
	case ErrNotFound:
		return e.status == http.StatusNotFound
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
	switch {
	case resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden:
		why = "check the " + s.role + "'s credentials, and that they cover this table"
	case resp.StatusCode/100 == 3:
		why = "a redirect, which is not followed: give the address that it leads to, or credentials if it is a login page"
	case page:
		why = "an HTML page, not Pinot's JSON: a proxy or a login page answered, or the address has a wrong path"
	default:
		why = errorText(resp.Body)
	}
	return &statusError{resp.StatusCode, strings.TrimSuffix(fmt.Sprintf("%s: the %s answered %d: %s", r, s.role, resp.StatusCode, why), ": ")}
}

func errorText(body io.Reader) string {
	text, _ := io.ReadAll(io.LimitReader(body, 16<<10)) // what arrived is enough
	var reply struct {
		Error string `json:"error"`
	}
	if json.Unmarshal(text, &reply) == nil {
		return clip(reply.Error)
	}
	return clip(string(text))
}

// clip keeps text from Pinot to one short line.
func clip(text string) string {
	return fmt.Sprintf("%.400s", strings.Join(strings.Fields(strings.ToValidUTF8(text, "?")), " "))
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
	return fmt.Errorf("%s: the %s's reply is not Pinot's JSON: %s", r, s.role, clip(err.Error()))
}
