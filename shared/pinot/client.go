// Package pinot is a client for the REST API of Apache Pinot's controller and broker.
// Pinot's JSON, and the ways in which its releases differ, stay inside this package.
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
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/pinot-guard/pinot-guard/internal/redact"
)

const (
	// DefaultTimeout outlasts the 30 s for which the controller waits on a hung server before it gives a partial answer.
	DefaultTimeout = 45 * time.Second

	maxReplyBytes = 32 << 20
	maxViewBytes  = 256 << 20 // the ideal state and the external view grow with a table's history
)

// Options say where Pinot is and how hard it may be asked. Only Controllers is required.
type Options struct {
	Controllers          []*url.URL // tried in order
	Broker               *url.URL   // nil: queries go through the controller
	ControllerTransport  http.RoundTripper
	BrokerTransport      http.RoundTripper
	ServerTransport      http.RoundTripper // must add no credentials; nil: a direct connection
	Timeout              time.Duration     // of one request
	MaxRequestsPerSecond float64           // 0: no cap
	// OnRequest is told of each request that was sent. The status is 0 if no reply came.
	OnRequest func(route string, status int, took time.Duration)
}

// A Client talks to one Pinot cluster. It is safe for concurrent use.
type Client struct {
	controller, broker *service
	serverTransport    http.RoundTripper
	lane               *lane
	routine            *lane
}

// A service is a set of addresses that give the same answers.
type service struct {
	role      string
	addresses []*url.URL
	current   atomic.Int64
	transport http.RoundTripper
	secrets   redact.Secrets
	timeout   time.Duration
	onRequest func(string, int, time.Duration)
}

// NewClient returns a client. It sends nothing yet.
func NewClient(o Options) (*Client, error) {
	if len(o.Controllers) == 0 {
		return nil, errors.New("no controller address")
	}
	if o.Timeout == 0 {
		o.Timeout = DefaultTimeout
	}
	newService := func(role string, transport http.RoundTripper, addresses ...*url.URL) *service {
		if transport == nil {
			transport = http.DefaultTransport
		}
		return &service{role: role, addresses: addresses, transport: transport, timeout: o.Timeout, onRequest: o.OnRequest}
	}
	c := &Client{controller: newService("controller", o.ControllerTransport, o.Controllers...)}
	if o.Broker != nil {
		c.broker = newService("broker", o.BrokerTransport, o.Broker)
	}
	c.serverTransport = o.ServerTransport
	if c.serverTransport == nil {
		c.serverTransport = &http.Transport{DisableKeepAlives: true}
	}
	c.lane, c.routine = newLanes(o.MaxRequestsPerSecond)
	return c, nil
}

// Routine returns a view of the client whose requests give way to the others when the request cap is reached.
func (c *Client) Routine() *Client {
	routine := *c
	routine.lane = c.routine
	return &routine
}

// MaxRequestsPerSecond returns the cap that the client was given.
func (c *Client) MaxRequestsPerSecond() float64 { return float64(c.lane.pace.ceiling) }

// A request is one call to Pinot, before an address is chosen.
type request struct {
	route    string // a name with no table in it, for metrics
	method   string
	path     string // escaped, with its query
	body     string
	database string
	maxBytes int64
	status   *statusReply   // if set, receives what a change was answered
	took     *time.Duration // if set, receives the last try's time, without the wait for the cap
}

func get(route, path string) request {
	return request{route: route, method: http.MethodGet, path: path, maxBytes: maxReplyBytes}
}

func tablePath(table, rest string) string {
	return "/tables/" + url.PathEscape(TableName(table)) + rest
}

func (c *Client) readJSON(ctx context.Context, r request, into any) error {
	return c.read(ctx, c.controller, r, func(d *json.Decoder) error { return d.Decode(into) })
}

func (c *Client) read(ctx context.Context, s *service, r request, decode func(*json.Decoder) error) error {
	return c.readBody(ctx, s, r, func(body io.Reader) error { return decode(json.NewDecoder(body)) })
}

// readBody sends a request that changes nothing, so it may be sent again, to the next address.
func (c *Client) readBody(ctx context.Context, s *service, r request, decode func(io.Reader) error) error {
	retrying := retryablehttp.Client{
		HTTPClient:   &http.Client{Transport: try{s, c.lane, r}},
		RetryMax:     max(2, len(s.addresses)-1),
		RetryWaitMin: 200 * time.Millisecond,
		RetryWaitMax: 2 * time.Second,
		Backoff: func(least, most time.Duration, n int, _ *http.Response) time.Duration {
			return retryablehttp.DefaultBackoff(least, most, n, nil) // a Retry-After could hold a poll for hours
		},
		CheckRetry:   s.worthRetrying,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	req, err := retryablehttp.NewRequestWithContext(ctx, r.method, s.addresses[0].String(), nil)
	if err != nil {
		return err
	}
	resp, err := retrying.Do(req)
	if err != nil {
		return s.unreachable(r, err)
	}
	defer resp.Body.Close()
	if err := s.checkReply(r, resp); err != nil {
		return err
	}
	if err := decode(http.MaxBytesReader(nil, resp.Body, r.maxBytes)); err != nil {
		return s.unreadable(r, err)
	}
	_, _ = io.CopyN(io.Discard, resp.Body, 512) // reaching the end lets the connection be used again
	return nil
}

// Pinot's own 500 is an answer, and would be the same again. A request that timed out may
// still be running there, so it is repeated only at another address.
func (s *service) worthRetrying(ctx context.Context, resp *http.Response, err error) (bool, error) {
	worth := err != nil || isGatewayStatus(resp.StatusCode) || resp.StatusCode == http.StatusTooManyRequests
	if errors.Is(err, context.DeadlineExceeded) {
		worth = len(s.addresses) > 1
	}
	return worth && ctx.Err() == nil, ctx.Err()
}

func isGatewayStatus(status int) bool {
	return status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout
}

// A try sends its request once, to the service's current address. It follows no redirect:
// a redirected POST arrives as a GET, and looks like a success.
type try struct {
	service *service
	lane    *lane
	request request
}

func (t try) RoundTrip(outer *http.Request) (*http.Response, error) {
	return t.send(outer.Context())
}

func (t try) send(ctx context.Context) (*http.Response, error) {
	s, r := t.service, t.request
	if err := t.lane.wait(ctx); err != nil {
		return nil, err
	}
	index := s.current.Load()
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	req, err := r.build(ctx, s.addresses[index])
	if err != nil {
		cancel()
		return nil, err
	}
	started, status := time.Now(), 0
	resp, err := s.roundTrip(req)
	if err == nil {
		status = resp.StatusCode
		resp.Header.Del("Location")
		resp.Body = cancelOnClose{resp.Body, cancel}
	} else {
		cancel()
	}
	if err != nil || isGatewayStatus(status) {
		s.current.CompareAndSwap(index, (index+1)%int64(len(s.addresses)))
	}
	if r.route != routeQuery { // a broker's trouble must not delay verdicts
		t.lane.pace.adapt(showsStrain(status, time.Since(started), err))
	}
	if r.took != nil {
		*r.took = time.Since(started)
	}
	if s.onRequest != nil {
		s.onRequest(r.route, status, time.Since(started))
	}
	return resp, err
}

func (r request) build(ctx context.Context, base *url.URL) (*http.Request, error) {
	var body io.Reader
	switch {
	case r.body != "":
		body = bytes.NewReader([]byte(r.body))
	case r.route == routeValidation:
		// Go sends a GET again when a kept connection breaks, unless it has a body that cannot be rewound.
		body = io.MultiReader()
	}
	req, err := http.NewRequestWithContext(ctx, r.method, strings.TrimSuffix(base.String(), "/")+r.path, body)
	if err != nil {
		return nil, fmt.Errorf("build the request: %w", err)
	}
	if r.method != http.MethodGet {
		req.Header.Set("Content-Type", "application/json")
	}
	if r.database != "" {
		req.Header.Set("database", r.database)
	}
	return req, nil
}

type cancelOnClose struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (b cancelOnClose) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}
