package stream

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

func TestABrokerThatQuotesThePassword(t *testing.T) {
	cluster, brokers := fakeKafka(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "guard", "right"))
	cluster.ControlKey(int16(kmsg.SASLAuthenticate), func(r kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		refusal := r.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		refusal.ErrorCode = kerr.SaslAuthenticationFailed.Code
		refusal.ErrorMessage = new(fmt.Sprintf("bad login %q", r.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes))
		return refusal, nil, true
	})
	p := pool(t, Cluster{SASL: plain.Auth{User: "guard", Pass: "QQQQ-password"}.AsMechanism()})
	_, topicErr := p.Topic(t.Context(), brokers, "orders")
	_, recordErr := p.NextRecord(t.Context(), Position{Brokers: brokers, Topic: "orders"})
	for _, err := range []error{topicErr, recordErr} {
		if text := fmt.Sprint(err); strings.Contains(text, "QQQQ") || !strings.Contains(text, "bad login [redacted]") {
			t.Error(text)
		}
	}
}
