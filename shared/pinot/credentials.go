package pinot

import (
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/redact"
)

// publicHeaders are those that we or net/http set. Any other comes from the user's config, and may be a secret.
var publicHeaders = []string{"accept-encoding", "connection", "content-length", "content-type", "database", "host", "transfer-encoding", "user-agent"}

// roundTrip notes the credentials that go with a request. They are added inside the transport, from
// files that may rotate, so they are taken from what is written to the connection.
func (s *service) roundTrip(req *http.Request) (*http.Response, error) {
	trace := &httptrace.ClientTrace{WroteHeaderField: func(name string, values []string) { noteHeader(&s.secrets, name, values) }}
	resp, err := s.transport.RoundTrip(req.WithContext(httptrace.WithClientTrace(req.Context(), trace)))
	if err == nil && resp.Request != nil { // a transport that is not net/http's calls no trace
		for name, values := range resp.Request.Header {
			noteHeader(&s.secrets, name, values)
		}
	}
	return resp, err
}

func noteHeader(secrets *redact.Secrets, name string, values []string) {
	name = strings.ToLower(name)
	if pseudo := strings.HasPrefix(name, ":"); pseudo || slices.Contains(publicHeaders, name) {
		return
	}
	for _, value := range values {
		if strings.HasSuffix(name, "authorization") {
			secrets.AddAuthorization(value)
		} else {
			secrets.Add(value)
		}
	}
}
