package observe_test

import (
	"context"
	"errors"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// leavingOut is the simulator's Kafka, without the cluster of one topic.
type leavingOut struct {
	observe.Kafka
	topic string
}

func (k leavingOut) Topic(ctx context.Context, brokers, name string) (stream.Topic, error) {
	if name == k.topic {
		return stream.Topic{}, stream.ErrLeftOut
	}
	return k.Kafka.Topic(ctx, brokers, name)
}

func watchThrough(cluster *pinottest.Cluster, kafka observe.Kafka) *observe.Watch {
	sources := observe.Sources{Pinot: pinottest.NewClient(cluster), Kafka: kafka, Limits: health.DefaultLimits()}
	return (&observe.Cluster{Sources: func() observe.Sources { return sources }}).Watch("orders")
}

func TestATableThatIsLeftOutLooksAsWithoutKafkaAccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := pinottest.New()
		cluster.AddTable(pinottest.TableSpec{Name: "orders", Rate: 10, Speed: 100})
		leftOut := watchThrough(cluster, leavingOut{cluster, "orders/0"})
		without := watchThrough(cluster, nil)
		for range 3 {
			time.Sleep(15 * time.Second)
			have := leftOut.Look(t.Context())
			want := without.Look(t.Context())
			if !reflect.DeepEqual(have, want) {
				t.Fatalf("have %+v\nwant %+v", have, want)
			}
		}
	})
}

func TestAStreamThatIsLeftOutIsNoErrorBesideOneThatIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := pinottest.New()
		cluster.AddTable(pinottest.TableSpec{Name: "orders", Topics: 2, Rate: 10, Speed: 100})
		look := watchThrough(cluster, leavingOut{cluster, "orders/0"}).Look(t.Context())
		_, firstKnown := look.Held(look.Config.PartitionID(0, 0))
		_, secondKnown := look.Held(look.Config.PartitionID(1, 0))
		if firstKnown || !secondKnown || look.KafkaError() != "" {
			t.Errorf("%+v", look.Topics)
		}
	})
}

func TestATopicThatIsAPlaceholderIsLeftOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := pinottest.New()
		cluster.AddTable(pinottest.TableSpec{Name: "orders"}).Configure(0, "stream.kafka.topic.name", "${TOPIC:orders/0}")
		if look := watchThrough(cluster, cluster).Look(t.Context()); look.Topics != nil {
			t.Errorf("%+v", look.Topics)
		}
	})
}

// failing is the simulator's Kafka while err is nil.
type failing struct {
	observe.Kafka
	err error
}

func (k *failing) Topic(ctx context.Context, brokers, name string) (stream.Topic, error) {
	if k.err != nil {
		return stream.Topic{}, k.err
	}
	return k.Kafka.Topic(ctx, brokers, name)
}

func TestOnlyAnUnbrokenFailureOfKafkaIsDoneWithout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := pinottest.New()
		cluster.AddTable(pinottest.TableSpec{Name: "orders", Rate: 10})
		kafka := &failing{Kafka: cluster}
		watch := watchThrough(cluster, kafka)
		noRoute := errors.New("no route")
		for i, step := range []struct {
			after       time.Duration
			err         error
			doneWithout bool
		}{
			{0, noRoute, false},
			{time.Hour, noRoute, false},
			{time.Minute, nil, false},
			{time.Minute, noRoute, false},
			{time.Minute, noRoute, false},
			{time.Minute, noRoute, true},
			{time.Minute, nil, false},
		} {
			time.Sleep(step.after)
			kafka.err = step.err
			look := watch.Look(t.Context())
			if (look.Topics == nil) != step.doneWithout || (look.KafkaTrouble() != "") != (step.err != nil) {
				t.Errorf("look %d: topics %+v, trouble %q", i, look.Topics, look.KafkaTrouble())
			}
		}
	})
}
