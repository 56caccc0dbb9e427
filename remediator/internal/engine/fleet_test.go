package engine_test

import (
	"context"
	"encoding/json"
	"flag"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/notice"
	"github.com/pinot-guard/pinot-guard/remediator/internal/service"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/remediator/internal/store"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

var (
	stormInput  = flag.String("storm", `{"Tables": 40, "Stalled": 30, "Partitions": 2, "Fault": "offline"}`, "the storm that TestAStormIsHealedAndTold plays")
	stormOutput = flag.String("storm-figures", "", "the file to which it writes its figures, for e2e/fleet")
)

// These are the remediator's default cap, and the time that the simulated Pinot takes for a reply.
const (
	shippedCap = 50
	replyTime  = 20 * time.Millisecond
)

var stormFaults = map[string]func(*pinottest.Table){
	"offline": func(t *pinottest.Table) { t.TakeOffline(0) },
	"dead":    func(t *pinottest.Table) { t.KillConsumers(0, 0) },
}

// A fleetStorm is the engine and its Slack sender, with the shipped settings, on a simulated fleet. Its journal keeps nothing.
type fleetStorm struct {
	Tables, Stalled, Partitions int
	Fault                       string // a key of stormFaults

	cluster *pinottest.Cluster

	mu      sync.Mutex
	figures stormFigures
	// lastLook has when each table's external view, which every look reads, was last asked for.
	lastLook map[string]time.Time
}

type stormFigures struct {
	Healed, Notices, Dropped, Widest int
	// AfterLift is the time from the end of the storm brake to the last proof.
	AfterLift time.Duration
	// OldestLook is the longest time from a table's last look to its repair.
	OldestLook time.Duration
}

func (*fleetStorm) Save(journal.Change) error { return nil }

func (s *fleetStorm) RoundTrip(r *http.Request) (*http.Response, error) {
	time.Sleep(replyTime)
	s.mu.Lock()
	if path, isLook := strings.CutSuffix(r.URL.Path, "/externalview"); isLook {
		s.lastLook[pinot.TableName(strings.TrimPrefix(path, "/tables/"))] = time.Now()
	}
	isChange := r.Method == http.MethodPost || r.URL.Path == "/segmentStoppedConsuming"
	if table := changedTable.FindStringSubmatch(r.URL.String()); table != nil && isChange {
		s.figures.OldestLook = max(s.figures.OldestLook, time.Since(s.lastLook[table[1]]))
	}
	s.mu.Unlock()
	return s.cluster.RoundTrip(r)
}

// countNotice stands for Slack's address, which the sender asks for once for each notice. With none, it posts nothing.
func (s *fleetStorm) countNotice() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.figures.Notices++
	return "", nil
}

func (s *fleetStorm) start(ctx context.Context, t *testing.T, slack *notice.Slack) *service.Service {
	client, err := pinot.NewClient(pinot.Options{
		Controllers: []*url.URL{{Scheme: "http", Host: "controller.test"}}, ControllerTransport: s, ServerTransport: s, MaxRequestsPerSecond: shippedCap,
	})
	if err != nil {
		t.Fatal(err)
	}
	return service.Start(ctx, &env.Env{
		Options:   shippedOptions,
		Sources:   func() observe.Sources { return observe.Sources{Pinot: client, Limits: health.DefaultLimits()} },
		Settings:  func() config.Remediation { return config.Default().Remediation },
		Includes:  func(string) bool { return true },
		Unmatched: func([]string) []config.Unmatched { return nil },
		Off:       func() []status.Off { return nil },
		Notifier:  slack,
		Logger:    log.NewNopLogger(),
	}, journal.State{}, store.NewWriter(s, log.NewNopLogger(), slack.Trouble))
}

// play stalls the tables within a minute, and fires their alerts until they are healed, for at most an hour.
func (s *fleetStorm) play(t *testing.T) {
	s.cluster = pinottest.New()
	s.lastLook = map[string]time.Time{}
	names := numbered("t", s.Tables)
	var tables []*pinottest.Table
	for _, name := range names {
		tables = append(tables, s.cluster.AddTable(spec{Name: name, Partitions: s.Partitions, Rate: 10}))
	}
	registry := prometheus.NewRegistry()
	slack := notice.Start(s.countNotice, "", "", registry, log.NewNopLogger())
	ctx, stop := context.WithCancel(t.Context())
	e := s.start(ctx, t, slack)
	time.Sleep(2 * time.Minute)

	healed := map[string]time.Time{}
	var lifted time.Time
	for passed := time.Duration(0); passed < time.Hour && len(healed) < s.Stalled; passed += time.Second {
		for i, name := range names[:s.Stalled] {
			firing := passed - time.Duration(i%4)*15*time.Second
			if firing == 0 {
				stormFaults[s.Fault](tables[i])
			}
			if firing >= 0 && firing%repeatEvery == 0 && healed[name].IsZero() {
				if err := e.Engine.Notify([]engine.Alert{{Table: name}}); err != nil {
					t.Error(err)
				}
			}
		}
		time.Sleep(time.Second)
		status := e.Controls.Status()
		s.figures.Widest = max(s.figures.Widest, status.Repairing)
		if len(healed) == 0 && !status.StormUntil.IsZero() {
			lifted = status.StormUntil
		}
		for _, i := range e.Engine.Incidents("") {
			if i.Outcome == journal.Healed {
				healed[i.Table] = i.Closed
			}
		}
	}
	stop()
	e.Wait()
	time.Sleep(time.Hour) // for the last notices
	slack.Close()
	if lifted.IsZero() || len(healed) == 0 {
		t.Fatalf("the brake lifted at %s, and %d tables were healed", lifted, len(healed))
	}
	s.figures.Healed = len(healed)
	s.figures.AfterLift = slices.MaxFunc(slices.Collect(maps.Values(healed)), time.Time.Compare).Sub(lifted)
	s.figures.Dropped = droppedNotices(t, registry)
}

func droppedNotices(t *testing.T, registry *prometheus.Registry) int {
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, metric := range families[0].GetMetric() {
		if metric.GetLabel()[0].GetValue() == "dropped" {
			return int(metric.GetCounter().GetValue())
		}
	}
	t.Fatal("dropped notices are not counted")
	return 0
}

// The benchmarks run this with the reference fleet, and hold its figures to their targets.
func TestAStormIsHealedAndTold(t *testing.T) {
	var s fleetStorm
	if err := json.Unmarshal([]byte(*stormInput), &s); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, s.play)
	t.Logf("%+v", s.figures)
	if *stormOutput != "" {
		text, _ := json.Marshal(s.figures) // it has only numbers
		if err := os.WriteFile(*stormOutput, text, 0o600); err != nil {
			t.Fatal(err)
		}
		return
	}
	changes := len(s.cluster.Changes())
	if f := s.figures; f.Healed != s.Stalled || changes != s.Stalled || f.Notices == 0 || f.Notices > 10 || f.Dropped > 0 {
		t.Errorf("%d changes, and %+v", changes, f)
	}
}
