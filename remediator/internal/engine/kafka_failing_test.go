package engine_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// closedToUs is a Kafka that Pinot reads, and that fails our own reads.
type closedToUs struct {
	observe.Kafka
	topics, records error
}

func (k closedToUs) Topic(ctx context.Context, brokers, name string) (stream.Topic, error) {
	if k.topics != nil {
		return stream.Topic{}, k.topics
	}
	return k.Kafka.Topic(ctx, brokers, name)
}

func (k closedToUs) NextRecord(context.Context, stream.Position) (stream.Record, error) {
	return stream.Record{}, k.records
}

func through(k closedToUs) option {
	return func(w *world) {
		k.Kafka = w.cluster
		w.kafka = true
		w.stream = k
	}
}

func TestKafkaAccessThatKeepsFailing(t *testing.T) {
	firewall := through(closedToUs{topics: errors.New("unable to dial")})
	run(t, "allows no replay of served rows, whatever a user vouches for", oneReplica, func(w *world) {
		w.KillConsumers(0)
		w.alert().refused(policy.EvidenceIncomplete).sent()
		w.wait(time.Minute).alert().refused(policy.ReplayUnproven).says("Mend the access").sent()
	}, firewall, vouching)
	run(t, "leaves the guards that apply without it", oneReplica, func(w *world) {
		w.KillConsumers(0)
		w.wait(7 * time.Hour).alert().wait(time.Minute).alert().refused(policy.SegmentTooOld).sent()
	}, firewall)
	run(t, "is not done without if nothing shows that the stream is up", oneReplica, func(w *world) {
		w.TakeOffline(0)
		w.alert().wait(time.Minute).alert().refused(policy.StreamSlow).sent()
	}, firewall)
	run(t, "is done without if the broker refuses the login", oneReplica, func(w *world) {
		w.TakeOffline(0)
		w.alert().wait(time.Minute).alert().healed().sent(validation)
	}, through(closedToUs{topics: kerr.SaslAuthenticationFailed}))

	mayOnlyDescribe := through(closedToUs{records: kerr.TopicAuthorizationFailed})
	run(t, "needs the right to read records, or a user who vouches", oneReplica, func(w *world) {
		w.KillConsumers(0)
		w.alert().refused(policy.ReplayUnproven).says("the right to read the topic").sent()
		w.reload(vouching)
		w.alert().healed().sent(reset0)
	}, mayOnlyDescribe)
	run(t, "bounds the age of a replay then, as the records' times are not known", oneReplica, func(w *world) {
		w.KillConsumers(0)
		w.wait(30 * time.Hour).remakeTopic(5 * time.Minute)
		w.alert().refused(policy.SegmentTooOld).sent()
	}, mayOnlyDescribe)
	run(t, "still goes by the offsets then", oneReplica, func(w *world) {
		w.KillConsumers(0)
		w.DeleteRecords(0, 200)
		w.alert().refused(policy.RecordsExpired).sent()
	}, mayOnlyDescribe)
}
