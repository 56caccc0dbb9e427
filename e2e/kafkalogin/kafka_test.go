//go:build e2e

package kafkalogin

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestRealKafka(t *testing.T) {
	b := startBroker(t)
	b.addLoginUsers(t)
	b.addACLUsers(t)
	b.createTopic(t, "orders", map[string]*string{"retention.ms": new("3600000")})
	must(t, b.client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Value: []byte("an order")}).FirstErr())

	t.Run("transactions at the tail", b.testTransactionsAtTheTail)
	t.Run("a compacted tail", b.testCompactedTail)
	t.Run("SCRAM", b.testSCRAM)
	t.Run("a token file", b.testTokenFile)
	t.Run("client credentials", b.testClientCredentials)
	t.Run("mutual TLS", b.testMutualTLS)
	t.Run("only named addresses", b.testOnlyNamedAddresses)
	t.Run("ACLs for reading", b.testReadingACLs)
	t.Run("ACLs for backfill", b.testBackfillACLs)
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(fmt.Sprint(err), part) {
			t.Errorf("want an error with %q, have %v", part, err)
		}
	}
}
