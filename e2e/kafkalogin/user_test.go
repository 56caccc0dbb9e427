//go:build e2e

package kafkalogin

import (
	"encoding/base64"
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// tableBrokers is the broker list of a table's config. The config file gives the real address.
const tableBrokers = "${BROKERS}"

// A user is a config file of ours, and the folder that has its secrets.
type user struct {
	*testing.T
	broker     *broker
	dir        string
	configFile string
}

// newUser takes the keys of an entry of kafka.clusters.
func (b *broker) newUser(t *testing.T, keys string) user {
	u := user{T: t, broker: b, dir: t.TempDir()}
	u.write("ca.pem", b.ca.Cert)
	u.configFile = write(t, u.dir, "guard.yml", "kafka: {clusters: [{"+keys+"}]}")
	return u
}

func (b *broker) saslUser(t *testing.T, keys string) user {
	return b.newUser(t, fmt.Sprintf("brokers: '%s', tls_config: {ca_file: ca.pem}, sasl: {%s}", b.sasl, keys))
}

func (b *broker) tokenUser(t *testing.T, name string) user {
	u := b.saslUser(t, "mechanism: OAUTHBEARER, token_file: token")
	u.write("token", unsignedToken(name, time.Hour))
	return u
}

// unsignedToken is what Kafka's built-in validator takes.
func unsignedToken(name string, life time.Duration) string {
	encode := base64.RawURLEncoding.EncodeToString
	claims := fmt.Appendf(nil, `{"sub":%q,"exp":%d}`, name, time.Now().Add(life).Unix())
	return encode([]byte(`{"alg":"none"}`)) + "." + encode(claims) + "."
}

func (u user) write(name, text string) { write(u.T, u.dir, name, text) }

func (u user) pool() *stream.Pool {
	settings, err := config.Load(u.configFile)
	must(u.T, err)
	clusters, err := settings.Kafka.StreamClusters()
	must(u.T, err)
	pool := stream.NewPool(clusters)
	u.Cleanup(pool.Close)
	return pool
}

// look makes the calls of the exporter on the topic "orders".
func (u user) look(pool *stream.Pool) error {
	topic, err := pool.Topic(u.Context(), tableBrokers, "orders")
	if err != nil {
		return fmt.Errorf("read the offsets: %w", err)
	}
	if topic.Partitions[0].To != 1 || topic.Retention != time.Hour {
		return fmt.Errorf("the topic ends at %d, and its retention is %s", topic.Partitions[0].To, topic.Retention)
	}
	record, err := pool.NextRecord(u.Context(), stream.Position{Brokers: tableBrokers, Topic: "orders"})
	if err != nil {
		return fmt.Errorf("read a record: %w", err)
	}
	if !record.Found {
		return fmt.Errorf("found no record before offset %d", topic.Partitions[0].To)
	}
	return nil
}

// backfill makes the calls of the remediator, from "orders" to a new topic.
func (u user) backfill(topic string) error {
	out, err := exec.CommandContext(u.Context(), u.broker.trycopy, u.configFile, "orders", topic).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}
