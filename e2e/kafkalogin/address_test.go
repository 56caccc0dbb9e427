//go:build e2e

package kafkalogin

import (
	"fmt"
	"net"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/shared/config"
)

// listenAsStranger returns the address of a listener that the config does not name, and the count of its connections.
func listenAsStranger(t *testing.T) (string, *atomic.Int64) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	var connections atomic.Int64
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			connections.Add(1)
			_ = conn.Close()
		}
	}()
	return listener.Addr().String(), &connections
}

func (b *broker) testOnlyNamedAddresses(t *testing.T) {
	const scram = "tls_config: {ca_file: ca.pem}, sasl: {mechanism: SCRAM-SHA-512, username: SCRAM-SHA-512, password_file: password}"
	const certificate = "tls_config: {ca_file: ca.pem, cert_file: cert.pem, key_file: key.pem}"
	stranger, connections := listenAsStranger(t)
	for keys, ours := range map[string]string{scram: b.sasl, certificate: b.mutual} {
		_, err := config.Load(b.newUser(t, keys).configFile)
		wantError(t, err, "has a login, but no address", "brokers: [")

		u := b.newUser(t, fmt.Sprintf("match: '.*%s', %s", regexp.QuoteMeta(ours), keys))
		identity := b.ca.Issue(t, "certified")
		u.write("cert.pem", identity.Cert)
		u.write("key.pem", identity.Key)
		u.write("password", password)
		pool := u.pool()

		// A client picks its first seed at random, so the stranger is most of the list.
		list := strings.Repeat(stranger+",", 20) + ours
		topic, err := pool.Topic(t.Context(), list, "orders")
		if err != nil || topic.Partitions[0].To != 1 {
			t.Errorf("have %+v, %v", topic, err)
		}

		// The backfill makes its producer and its admin client in this way.
		options, err := pool.Options(list)
		must(t, err)
		client, err := kgo.NewClient(options...)
		must(t, err)
		_, err = kadm.NewClient(client).DescribeTopicConfigs(t.Context(), "orders")
		client.Close()
		must(t, err)

		_, err = pool.Topic(t.Context(), stranger+" "+ours, "orders")
		wantError(t, err, "not contacted", "match fits none of these addresses")
	}
	if connections.Load() > 0 {
		t.Errorf("%d connections went to an address that the config does not match", connections.Load())
	}
}
