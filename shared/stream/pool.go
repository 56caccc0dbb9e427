// Package stream reads Kafka's side of the story: which partitions a topic has, where
// they start and end, and how old a record is. It joins no consumer group and writes nothing.
package stream

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/pinot-guard/pinot-guard/internal/redact"
)

const timeout = 10 * time.Second

// A Cluster says how to reach the Kafka cluster behind some tables.
type Cluster struct {
	Match   *regexp.Regexp // against the broker list in the table's config; nil matches all
	Brokers []string       // empty: those of the table's config
	TLS     *tls.Config
	SASL    sasl.Mechanism
	// LoadTLS takes the place of TLS. It is called for each new connection, so that renewed certificates are used.
	LoadTLS func() (*tls.Config, error)
	// LeftOut means that the cluster is never contacted.
	LeftOut bool
}

// ErrLeftOut is the answer to every question about a cluster that is left out.
var ErrLeftOut = errors.New("the config file leaves this Kafka cluster out, with enabled: false under kafka.clusters")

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
	p.clients[brokers] = &client{kafka: kafka, retention: map[string]retention{}}
	return p.clients[brokers], nil
}

func (p *Pool) cluster(brokers string) Cluster {
	for _, candidate := range p.clusters {
		if candidate.Match == nil || candidate.Match.MatchString(brokers) {
			return candidate
		}
	}
	return Cluster{}
}

// LeftOut reports whether the cluster behind a table's broker list is left out.
func (p *Pool) LeftOut(brokers string) bool { return p.cluster(brokers).LeftOut }

// Options returns what a client of one's own needs to reach the cluster behind a table's broker list.
// Pass that client's errors through Redact.
func (p *Pool) Options(brokers string) ([]kgo.Opt, error) {
	cluster := p.cluster(brokers)
	if cluster.LeftOut {
		return nil, fmt.Errorf("kafka %s: %w", brokers, ErrLeftOut)
	}
	seeds := cluster.Brokers
	if len(seeds) == 0 {
		if brokers == "" || strings.Contains(brokers, "${") {
			return nil, fmt.Errorf("the table's config gives the Kafka brokers as %q: name them under kafka.clusters in the config file", brokers)
		}
		for seed := range strings.SplitSeq(brokers, ",") {
			if _, address, hasScheme := strings.Cut(seed, "://"); hasScheme {
				seed = address
			}
			seeds = append(seeds, strings.TrimSpace(seed))
		}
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
	Partitions map[int]Range
	Retention  time.Duration // 0 if records do not expire by age, or we may not read the topic's config
	Cleanup    Cleanup
}

// A Cleanup says how a topic loses records.
type Cleanup int

// The kinds of cleanup.
const (
	CleanupUnknown Cleanup = iota // we may not read the topic's config
	NeverCompacted
	Compacted
)

// A Range is the offsets that a partition holds. End is exclusive.
type Range struct{ Start, End int64 }

// Topic reads a topic. Calls at about the same time share their requests, and none gets an answer older than itself.
func (p *Pool) Topic(ctx context.Context, brokers, name string) (Topic, error) {
	c, err := p.client(brokers)
	if err != nil {
		return Topic{}, err
	}
	b := c.join(name)
	select {
	case <-b.done:
	case <-ctx.Done():
		return Topic{}, ctx.Err()
	}
	if err := b.topics[name].err; err != nil {
		return Topic{}, fmt.Errorf("kafka %s, topic %s: %w", brokers, name, p.Redact(err))
	}
	return b.topics[name].Topic, nil
}
