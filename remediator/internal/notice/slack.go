// Package notice tells people in Slack what the remediator did. It queues, so that Slack never delays a repair.
package notice

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"github.com/hashicorp/go-retryablehttp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

const (
	queueLength = 100
	flushTime   = 3 * time.Second
	messageTime = 2 * time.Minute
)

// Slack sends notices to an incoming webhook.
type Slack struct {
	address     func() (string, error) // "" means that there is no Slack
	externalURL string
	prefix      string
	logger      log.Logger
	client      *retryablehttp.Client
	results     *prometheus.CounterVec

	queue  chan message
	done   chan struct{}
	cancel context.CancelFunc
}

// Start starts the sender. Notices name the cluster, if it is set, and link to the page at externalURL, if that is.
func Start(address func() (string, error), cluster, externalURL string, registry prometheus.Registerer, logger log.Logger) *Slack {
	s := &Slack{
		address: address, externalURL: externalURL, logger: logger, client: retryablehttp.NewClient(),
		queue: make(chan message, queueLength), done: make(chan struct{}),
		results: promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: "pinot_remediator_notices_total",
			Help: "Slack notices, by result: sent, failed or dropped."}, []string{"result"}),
	}
	if cluster != "" {
		s.prefix = "[" + cluster + "] "
	}
	for _, result := range []string{"sent", "failed", "dropped"} {
		s.results.WithLabelValues(result)
	}
	s.client.Logger = nil // it would log the URL, which is the secret
	s.client.HTTPClient.Timeout, s.client.ErrorHandler = 10*time.Second, retryablehttp.PassthroughErrorHandler
	var ctx context.Context
	ctx, s.cancel = context.WithCancel(context.Background())
	go s.run(ctx)
	return s
}

// Incident reports how an incident stands.
func (s *Slack) Incident(i journal.Incident) {
	headline, body := describe(i, time.Now())
	link := ""
	if s.externalURL != "" {
		link = fmt.Sprintf("%s/incidents/%d", s.externalURL, i.ID)
	}
	s.enqueue(newMessage(s.prefix+headline, body, link))
}

// Gaps reports gaps of one table that have just come to the same state.
func (s *Slack) Gaps(gaps []journal.Gap) {
	headline, body := describeGaps(gaps)
	link := ""
	if s.externalURL != "" {
		link = s.externalURL + "/?table=" + url.QueryEscape(gaps[0].Table)
	}
	s.enqueue(newMessage(s.prefix+headline, body, link))
}

// Trouble reports a failure of the remediator's own.
func (s *Slack) Trouble(text string) {
	s.enqueue(newMessage(s.prefix+"The Pinot remediator is in trouble", text, ""))
}

func (s *Slack) enqueue(m message) {
	select {
	case s.queue <- m:
	default:
		s.results.WithLabelValues("dropped").Inc()
	}
}

// Close gives the queue a moment to empty. No notice may follow it.
func (s *Slack) Close() {
	close(s.queue)
	defer s.cancel()
	defer time.AfterFunc(flushTime, s.cancel).Stop()
	<-s.done
	s.client.HTTPClient.CloseIdleConnections()
}

func (s *Slack) run(ctx context.Context) {
	defer close(s.done)
	pace := rate.NewLimiter(1, 3) // Slack's limit for a channel
	for m := range s.queue {
		address, err := s.address()
		if err == nil && address == "" {
			continue
		}
		if err == nil {
			err = errors.Join(pace.Wait(ctx), s.post(ctx, address, m))
		}
		if err != nil {
			s.results.WithLabelValues("failed").Inc()
			level.Warn(s.logger).Log("msg", "Cannot send a notice to Slack", "notice", m.Text, "err", err)
		} else {
			s.results.WithLabelValues("sent").Inc()
		}
	}
}

func (s *Slack) post(ctx context.Context, address string, m message) error {
	ctx, cancel := context.WithTimeout(ctx, messageTime)
	defer cancel()
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	req, err := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, address, body)
	if err != nil {
		return withoutURL(err)
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := s.client.Do(req)
	if err != nil {
		return withoutURL(err)
	}
	defer resp.Body.Close()
	// Slack names its errors in one short word. Anything longer is a proxy's page, which may quote the URL.
	reply, _ := io.ReadAll(io.LimitReader(resp.Body, 41))
	if len(reply) > 40 {
		reply = nil
	}
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d %s", resp.StatusCode, reply)
	}
	return nil
}

func withoutURL(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}
