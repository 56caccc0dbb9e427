package observe_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

const slowRead = time.Second

// slowRoute is the simulator, with one route that takes its time.
type slowRoute struct {
	*pinottest.Cluster
	path     string
	requests atomic.Int64
}

func (s *slowRoute) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.HasPrefix(r.URL.Path, s.path) {
		s.requests.Add(1)
		sleep.For(r.Context(), slowRead)
	}
	return s.Cluster.RoundTrip(r)
}

// twoWatches share a cluster, and follow two tables whose consumers are frozen.
func twoWatches(path string) (first, second *observe.Watch, route *slowRoute) {
	route = &slowRoute{Cluster: pinottest.New(), path: path}
	route.UpgradeTo16(pinot.ProtectAll)
	sources := observe.Sources{Pinot: pinottest.NewClient(route), Limits: health.DefaultLimits()}
	cluster := &observe.Cluster{Sources: func() observe.Sources { return sources }}
	watch := func(name string) *observe.Watch {
		route.AddTable(pinottest.TableSpec{Name: name, Partitions: 1, Rate: 100}).Freeze(0, 0)
		w := cluster.Watch(name)
		w.Thorough = true
		w.Look(context.Background())
		return w
	}
	first = watch("orders")
	second = watch("clicks")
	time.Sleep(time.Minute)
	route.requests.Store(0)
	return first, second, route
}

func cancelledAfter(t *testing.T, wait time.Duration) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(wait, cancel)
	return ctx
}

func TestALookThatIsCancelledFailsNoOther(t *testing.T) {
	for _, path := range []string{"/liveinstances", "/instances/", "/cluster/configs"} {
		t.Run(path, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				first, second, _ := twoWatches(path)
				var running sync.WaitGroup
				defer running.Wait()
				running.Go(func() { first.Look(cancelledAfter(t, slowRead/2)) })
				synctest.Wait()
				look := second.Look(t.Context())
				if look.FailedRead != nil || look.Protection[pinottest.Server(0)] != health.Protected {
					t.Errorf("the failed read is %v, and the protection %v", look.FailedRead, look.Protection)
				}
			})
		})
	}
}

func TestALookThatIsCancelledWaitsForNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, second, route := twoWatches("/liveinstances")
		var running sync.WaitGroup
		running.Go(func() { first.Look(t.Context()) })
		synctest.Wait()
		started := time.Now()
		second.Look(cancelledAfter(t, slowRead/2))
		took := time.Since(started)
		running.Wait()
		if took != slowRead/2 || route.requests.Load() != 1 {
			t.Errorf("it took %s, and the looks sent %d requests", took, route.requests.Load())
		}
	})
}

// hanging is a Kafka that fails slowly.
type hanging struct{ observe.Kafka }

func (hanging) Topic(ctx context.Context, _, _ string) (stream.Topic, error) {
	if !sleep.For(ctx, slowRead) {
		return stream.Topic{}, ctx.Err()
	}
	return stream.Topic{}, errors.New("no route")
}

func TestALookThatIsCancelledBeginsNoFailureOfKafka(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := pinottest.New()
		cluster.AddTable(pinottest.TableSpec{Name: "orders", Rate: 10})
		watch := watchThrough(cluster, hanging{cluster})
		watch.Look(cancelledAfter(t, slowRead/2))
		time.Sleep(3 * time.Minute)
		if look := watch.Look(t.Context()); look.DoneWithout != nil || look.KafkaError() == "" {
			t.Errorf("the first real failure was done without: %v", look.DoneWithout)
		}
	})
}
