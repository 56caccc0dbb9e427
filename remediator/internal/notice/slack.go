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
	"strings"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"github.com/hashicorp/go-retryablehttp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"github.com/pinot-guard/pinot-guard/internal/redact"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

const (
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

	queue  *queue
	digest *digest
	done   chan struct{}
	cancel context.CancelFunc
}

// Start starts the sender. Notices name the cluster, if it is set, and link to the page at externalURL, if that is.
func Start(address func() (string, error), cluster, externalURL string, registry prometheus.Registerer, logger log.Logger) *Slack {
	s := &Slack{
		address: address, externalURL: externalURL, logger: logger, client: retryablehttp.NewClient(),
		queue: newQueue(), done: make(chan struct{}),
		results: promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: "pinot_remediator_notices_total",
			Help: "Slack notices, by result: sent, failed or dropped."}, []string{"result"}),
	}
	s.digest = newDigest(func(g gathered) bool { return s.queue.add(s.digestMessage(g)) })
	if cluster != "" {
		s.prefix = "[" + cluster + "] "
	}
	for _, result := range []string{"sent", "failed", "dropped"} {
		s.results.WithLabelValues(result)
	}
	s.client.Logger = nil // it would log the URL, which is the secret
	s.client.HTTPClient.Timeout, s.client.ErrorHandler = 10*time.Second, retryablehttp.PassthroughErrorHandler
	// A redirect would get the URL as its Referer, and the notice would not arrive.
	s.client.HTTPClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	var ctx context.Context
	ctx, s.cancel = context.WithCancel(context.Background())
	go s.run(ctx)
	return s
}

// Incident reports how an incident stands. If the queue is full, news that needs a person goes into a digest.
func (s *Slack) Incident(i journal.Incident) {
	headline, body := describe(i, time.Now())
	link := ""
	if s.externalURL != "" {
		link = fmt.Sprintf("%s/incidents/%d", s.externalURL, i.ID)
	}
	m := newMessage(s.prefix+headline, body, link)
	m.table = i.Table
	m.urgency = urgencyOf(i)
	s.digest.drop(i.Table)
	kept := s.queue.add(m) || (m.urgency == needsPerson && s.digest.add(i, nil))
	if !kept {
		s.countDropped()
	}
}

// InStorm reports an incident of a storm, in one notice with the others. open counts those that have not ended.
func (s *Slack) InStorm(i journal.Incident, open int) {
	switch {
	case cannotWait(i):
		s.Incident(i)
	case !s.digest.add(i, &open):
		s.countDropped()
	}
}

func (s *Slack) digestMessage(g gathered) message {
	headline, sections, highest := describeMany(g)
	m := message{Text: escape(s.prefix + headline), urgency: highest, isDigest: true}
	m.addPlain(s.prefix + headline)
	m.addPlain(sections...)
	if s.externalURL != "" {
		m.addLink(s.externalURL+"/", "Incidents")
	}
	return m
}

// Gaps reports gaps of one table that have just come to the same state.
func (s *Slack) Gaps(gaps []journal.Gap) {
	headline, body := describeGaps(gaps)
	link := ""
	if s.externalURL != "" {
		link = s.externalURL + "/?table=" + url.QueryEscape(gaps[0].Table)
	}
	m := newMessage(s.prefix+headline, body, link)
	m.table = gaps[0].Table
	if state := gaps[0].State; state == journal.GapReported || state == journal.GapLost {
		m.urgency = needsPerson
	}
	s.enqueue(m)
}

// Control reports a command that steers the remediator, and what follows from it.
func (s *Slack) Control(control journal.Control, next []string) {
	m := newMessage(s.prefix+controlHeadlines[control.Kind], strings.Join(append([]string{control.Text}, next...), "\n"), "")
	if s.externalURL != "" {
		m.addLink(s.externalURL+"/", "Status")
	}
	m.urgency = needsPerson // whoever is on call must not learn of it after a flood of routine news
	s.enqueue(m)
}

// Trouble reports a failure of the remediator's own.
func (s *Slack) Trouble(text string) {
	m := newMessage(s.prefix+"The Pinot remediator is in trouble", text, "")
	m.urgency = ownTrouble
	s.enqueue(m)
}

func (s *Slack) enqueue(m message) {
	if !s.queue.add(m) {
		s.countDropped()
	}
}

func (s *Slack) countDropped() { s.results.WithLabelValues("dropped").Inc() }

// Close gives the queue a moment to empty, most urgent first. Later notices are dropped.
func (s *Slack) Close() {
	if !s.digest.close() {
		s.countDropped()
	}
	s.queue.close()
	defer s.cancel()
	defer time.AfterFunc(flushTime, s.cancel).Stop()
	<-s.done
	s.client.HTTPClient.CloseIdleConnections()
}

func (s *Slack) run(ctx context.Context) {
	defer close(s.done)
	pace := rate.NewLimiter(1, 3) // Slack's limit for a channel
	for {
		sending, cancel := context.WithCancel(ctx)
		m, more := s.queue.take(cancel)
		if more {
			s.send(sending, pace, m)
		}
		cancel()
		if !more {
			return
		}
	}
}

func (s *Slack) send(ctx context.Context, pace *rate.Limiter, m message) {
	address, err := s.address()
	if err == nil && address == "" {
		return
	}
	// Our own trouble is rare, and may be the last thing that we say. Slack allows a short burst, and a 429 is retried.
	if err == nil && m.urgency != ownTrouble {
		err = pace.Wait(ctx)
	}
	if m.overtaken {
		m.Blocks = append(m.Blocks, block{"section", text{Type: "plain_text", Text: overtakenNote}})
	}
	if err == nil {
		err = withoutWebhook(address, s.post(ctx, address, m))
	}
	if err != nil {
		s.results.WithLabelValues("failed").Inc()
		level.Warn(s.logger).Log("msg", "Cannot send a notice to Slack", "notice", m.Text, "err", err)
		return
	}
	s.results.WithLabelValues("sent").Inc()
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
	if resp != nil { // one that arrives just as ctx ends comes with an error
		defer resp.Body.Close()
	}
	if err != nil {
		return withoutURL(err)
	}
	if resp.StatusCode/100 == 3 {
		return fmt.Errorf("it answered %d, and a redirect is not followed; check the webhook's URL", resp.StatusCode)
	}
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

// withoutWebhook masks the path and the query of the address, which are its secret.
func withoutWebhook(address string, err error) error {
	var secrets redact.Secrets
	if parsed, parseErr := url.Parse(address); parseErr == nil {
		for part := range strings.SplitSeq(parsed.Path, "/") {
			secrets.Add(part)
		}
		secrets.Add(parsed.RawQuery)
	}
	return secrets.Error(err)
}

func withoutURL(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}
