package backfill

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/ledger"
	"github.com/pinot-guard/pinot-guard/remediator/internal/topics"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

const wayOut = "Remove enabled: false"

func TestALeftOutClusterIsNamedAsTheCause(t *testing.T) {
	run(t, "by a skip, a backfill and a copy that waits", func(w *world) {
		w.locked(func() { w.kafkaLeftOut = true })
		reports := w.skip(300).wait(time.Minute).gaps("0:0-300 open")
		w.copied()
		table, err := pinottest.NewClient(w.cluster).TableConfig(w.Context(), "orders")
		w.must(err)
		facts := w.keeper.ReadBackfill(w.Context(), "orders", table)
		_, backfillErr := w.keeper.Backfill(w.Context(), "orders", 1)
		_, fromErr := w.keeper.BackfillFrom(w.Context(), "orders", 1, 0)
		for _, text := range []string{reports[0].Waiting, facts.Detail, fmt.Sprint(backfillErr), fmt.Sprint(fromErr)} {
			if !strings.Contains(text, wayOut) {
				w.Errorf("have %q", text)
			}
		}
		if facts.IsAtLeast15 || !errors.Is(backfillErr, ledger.ErrRefused) {
			w.Errorf("%+v, %v", facts, backfillErr)
		}
		w.locked(func() { w.kafkaLeftOut = false })
		w.wait(time.Minute).copied(span(0, 300))
	})
	t.Run("by setup", func(t *testing.T) {
		cluster := pinottest.New()
		cluster.AddTable(pinottest.TableSpec{Name: "orders"})
		pool := stream.NewPool([]stream.Cluster{{LeftOut: true}})
		sources := observe.Sources{Pinot: pinottest.NewClient(cluster), Kafka: pool, Limits: health.DefaultLimits()}
		installer := (&fakeEngine{sources: sources}).installer(topics.Through(pool))
		plan, err := installer.Setup(t.Context(), SetupRequest{Table: "orders"})
		if err != nil || plan.Refusal != policy.NoKafkaAccess || !strings.Contains(plan.Detail, wayOut) {
			t.Errorf("%+v, %v", plan, err)
		}
	})
}

func TestABrokerThatQuotesThePassword(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.EnableSASL(), kfake.Superuser("PLAIN", "guard", "right"))
	must(t, err)
	defer cluster.Close()
	cluster.ControlKey(int16(kmsg.SASLAuthenticate), func(r kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		refusal := r.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		refusal.ErrorCode = kerr.SaslAuthenticationFailed.Code
		refusal.ErrorMessage = new(fmt.Sprintf("bad login %q", r.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes))
		return refusal, nil, true
	})
	login := plain.Auth{User: "guard", Pass: "QQQQ-password"}.AsMechanism()
	pool := stream.NewPool([]stream.Cluster{{Brokers: cluster.ListenAddrs(), SASL: login}})
	defer pool.Close()
	kafka := topics.Through(pool)
	_, describeErr := kafka.Describe(t.Context(), "", "orders")
	for _, err := range []error{describeErr, kafka.CheckWriter(t.Context(), "", "orders")} {
		if text := fmt.Sprint(err); strings.Contains(text, "QQQQ") || !strings.Contains(text, "bad login [redacted]") {
			t.Error(text)
		}
	}
}
