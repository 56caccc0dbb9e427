package stream

import (
	"errors"
	"fmt"
	"regexp"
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
	p := pool(t, Cluster{Brokers: []string{brokers}, SASL: plain.Auth{User: "guard", Pass: "QQQQ-password"}.AsMechanism()})
	_, topicErr := p.Topic(t.Context(), brokers, "orders")
	_, recordErr := p.NextRecord(t.Context(), Position{Brokers: brokers, Topic: "orders"})
	for _, err := range []error{topicErr, recordErr} {
		if text := fmt.Sprint(err); strings.Contains(text, "QQQQ") || !strings.Contains(text, "bad login [redacted]") {
			t.Error(text)
		}
	}
}

func TestALoginStaysAwayFromATablesOwnBrokers(t *testing.T) {
	other, otherAddress := fakeKafka(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "guard", "right"))
	other.ControlKey(int16(kmsg.SASLHandshake), func(kmsg.Request) (kmsg.Response, error, bool) {
		t.Error("the other cluster got a login")
		return nil, nil, false
	})
	_, ours := fakeKafka(t, kfake.SeedTopics(1, "orders"), kfake.EnableSASL(), kfake.Superuser("PLAIN", "guard", "right"))
	login := plain.Auth{User: "guard", Pass: "right"}.AsMechanism()
	match := regexp.MustCompile("^.*" + regexp.QuoteMeta(ours) + "$")
	p := pool(t, Cluster{Match: match, MatchAddress: match, SASL: login})

	_, err := p.Topic(t.Context(), strings.Repeat(otherAddress+",", 20)+ours, "orders")
	must(t, err)
	if _, err := p.Topic(t.Context(), otherAddress, "orders"); !strings.Contains(fmt.Sprint(err), "no match under kafka.clusters fits these brokers") {
		t.Errorf("with no entry: %v", err)
	}
	if _, err := pool(t, Cluster{SASL: login}).Topic(t.Context(), otherAddress, "orders"); !errors.Is(err, errNoAddressForLogin) {
		t.Errorf("with an entry that names no address: %v", err)
	}
}
