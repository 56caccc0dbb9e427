package restart

import (
	"net/http"
	"time"
)

const requestTimeout = 30 * time.Second

// clientThatSendsOnce follows no redirect, and never sends a request's body twice.
func clientThatSendsOnce(transport http.RoundTripper) *http.Client {
	return &http.Client{
		Transport:     sendOnce{transport},
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type sendOnce struct{ next http.RoundTripper }

func (s sendOnce) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	// After some failures net/http sends a request again, but only if it can get the body again.
	request.GetBody = nil
	// An idle connection may be dead, and a request that fails on it has an unknown outcome.
	request.Close = true
	return s.next.RoundTrip(request)
}
