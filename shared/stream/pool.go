// Package stream reads Kafka's side of the story: which partitions a topic has, where
// they start and end, and how old a record is. It joins no consumer group and writes nothing.
package stream

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/internal/redact"
)

const timeout = 10 * time.Second

// A Pool holds one client for each broker list that it is asked about. It is safe for concurrent use.
type Pool struct {
	clusters []Cluster
	secrets  redact.Secrets

	mu      sync.Mutex
	clients map[string]*client
	closed  bool
}

// NewPool returns a pool that uses the first matching cluster, or else plain connections to the table's own brokers.
func NewPool(clusters []Cluster) *Pool {
	return &Pool{clusters: clusters, clients: map[string]*client{}}
}

// Close closes every connection.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for _, c := range p.clients {
		c.kafka.Close()
	}
}

func (p *Pool) client(brokers string) (*client, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, kgo.ErrClientClosed
	}
	if c, ok := p.clients[brokers]; ok {
		return c, nil
	}
	options, err := p.Options(brokers)
	if err != nil {
		return nil, err
	}
	kafka, err := kgo.NewClient(append(options, kgo.RequestRetries(1))...)
	if err != nil {
		return nil, fmt.Errorf("kafka %s: %w", brokers, err)
	}
	p.clients[brokers] = &client{kafka: kafka, settings: map[string]knownSettings{}}
	return p.clients[brokers], nil
}

// LeftOut reports whether the cluster behind a table's broker list is left out.
func (p *Pool) LeftOut(brokers string) bool { return routeOf(p.clusters, brokers).LeftOut }

// Options returns what a client of one's own needs to reach the cluster behind a table's broker list.
// Pass that client's errors through Redact.
func (p *Pool) Options(brokers string) ([]kgo.Opt, error) {
	cluster := routeOf(p.clusters, brokers)
	seeds, err := cluster.seeds()
	if err != nil {
		return nil, err
	}
	options := []kgo.Opt{kgo.SeedBrokers(seeds...), kgo.ClientID("pinot-guard"), kgo.MetadataMinAge(time.Second)}
	switch {
	case cluster.LoadTLS != nil:
		options = append(options, kgo.Dialer(cluster.dialTLS))
	case cluster.TLS != nil:
		options = append(options, kgo.DialTLSConfig(cluster.TLS))
	}
	if cluster.SASL != nil {
		options = append(options, kgo.SASL(notedLogin{cluster.SASL, &p.secrets}))
	}
	return options, nil
}

func (c Cluster) dialTLS(ctx context.Context, network, address string) (net.Conn, error) {
	config, err := c.LoadTLS()
	if err != nil {
		return nil, err
	}
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: timeout}, Config: config}
	return dialer.DialContext(ctx, network, address)
}

// Redact masks the passwords and tokens that a broker has quoted in an error. The result still wraps err.
func (p *Pool) Redact(err error) error { return p.secrets.Error(err) }

// A Topic is a topic's partitions at one moment.
type Topic struct {
	Partitions map[int]offsets.Range
	Retention  time.Duration // 0 if records do not expire by age, or we may not read the topic's config
	Cleanup    Cleanup
}

// Topic reads a topic. Calls at about the same time share their requests, and none gets an answer older than itself.
func (p *Pool) Topic(ctx context.Context, brokers, name string) (Topic, error) {
	c, err := p.client(brokers)
	if err != nil {
		return Topic{}, err
	}
	read := c.join(name)
	select {
	case <-read.done:
	case <-ctx.Done():
		return Topic{}, ctx.Err()
	}
	result := read.topics[name]
	if result.err != nil {
		return Topic{}, fmt.Errorf("kafka %s, topic %s: %w%s", brokers, name, p.Redact(result.err), p.withheldLogin(brokers))
	}
	return Topic{Partitions: result.held, Retention: result.settings.Retention(), Cleanup: result.settings.Cleanup()}, nil
}

// withheldLogin explains a failure that may come from our not logging in.
func (p *Pool) withheldLogin(brokers string) string {
	if routeOf(p.clusters, brokers).hasEntry || !slices.ContainsFunc(p.clusters, Cluster.logsIn) {
		return ""
	}
	return "; no match under kafka.clusters fits these brokers, so they get neither TLS nor a login"
}
