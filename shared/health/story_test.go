package health_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

const poll = 15 * time.Second

type spec = pinottest.TableSpec

// A story is one simulated table, polled every 15 s as the exporter does.
type story struct {
	*testing.T
	*pinottest.Table
	cluster *pinottest.Cluster
	sources observe.Sources
	watch   *observe.Watch
	verdict health.Table
	// refuse fails the requests whose path holds this text, with that status or, if it is 0, with no reply.
	refuse       string
	refuseStatus int
	requests     int
	looksAgain   bool                // soon after a fresh fault, as the exporter does
	before       func(*http.Request) // if set, runs before each request
}

type option func(*story)

func withKafka(s *story)  { s.sources.Kafka = s.cluster }
func onOldPinot(s *story) { s.cluster.Old = true }

func tell(t *testing.T, name string, table spec, plot func(*story), options ...option) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			s := &story{T: t, cluster: pinottest.New()}
			s.sources = observe.Sources{Pinot: pinottest.NewClient(s), Limits: health.DefaultLimits()}
			for _, o := range options {
				o(s)
			}
			table.Name = "orders"
			s.Table = s.cluster.AddTable(table)
			s.restartExporter()
			s.neverStalls(time.Minute)
			plot(s)
		})
	})
}

func (s *story) RoundTrip(r *http.Request) (*http.Response, error) {
	s.requests++
	if s.before != nil {
		s.before(r)
	}
	if s.refuse == "" || !strings.Contains(r.URL.Path, s.refuse) {
		return s.cluster.RoundTrip(r)
	}
	if s.refuseStatus == 0 {
		return nil, errors.New("connection refused")
	}
	return &http.Response{StatusCode: s.refuseStatus, Header: http.Header{}, Body: http.NoBody}, nil
}

func (s *story) restartExporter() {
	s.watch = (&observe.Cluster{Sources: func() observe.Sources { return s.sources }}).Watch("orders")
}

func (s *story) during(d time.Duration, check func()) {
	for range max(1, d/poll) {
		time.Sleep(poll)
		s.verdict = s.watch.Look(s.Context()).Verdict
		check()
		for n := 0; s.looksAgain && s.verdict.Fresh && n < 9; n++ {
			time.Sleep(poll / 3)
			s.verdict = s.watch.Look(s.Context()).Verdict
			check()
		}
	}
}

func (s *story) after(d time.Duration) *story {
	s.during(d, func() {})
	return s
}

func (s *story) neverStalls(d time.Duration) *story {
	s.Helper()
	s.during(d, func() {
		s.Helper()
		if s.verdict.Status == health.StalledCommit || s.verdict.Status == health.NoConsumingSegments {
			s.Fatalf("false alarm: %+v", s.verdict.Finding)
		}
	})
	return s
}

// check looks afresh for 20 s, as pinot-exporter check does.
func (s *story) check() *story {
	s.sources.Limits.Backdate, s.sources.Limits.MaxStall, s.sources.Limits.MaxLag = true, 10*time.Minute, 50_000
	s.restartExporter()
	return s.after(3 * poll)
}

func (s *story) is(status health.Status) *story {
	s.Helper()
	if s.verdict.Status != status {
		s.Fatalf("want %s, have %+v", status, s.verdict.Finding)
	}
	return s
}

func (s *story) stalledBy(causes ...health.Cause) *story {
	s.Helper()
	causes = append(causes, "")
	if f := s.is(health.StalledCommit).verdict.Finding; f.Cause != causes[0] || f.Also != causes[1] || f.Evidence == "" || f.Explain().NextStep == "" {
		s.Fatalf("want %v with evidence and a next step, have %+v", causes, f)
	}
	return s
}

func (s *story) unknownFor(reason health.Reason) *story {
	s.Helper()
	if s.is(health.Unknown).verdict.Reason != reason {
		s.Fatalf("want %s, have %+v", reason, s.verdict.Finding)
	}
	return s
}

func (s *story) consuming(partition, want int) *story {
	s.Helper()
	if got := s.verdict.Partitions[partition].Consuming; got == nil || *got != want {
		s.Fatalf("want %d replicas consuming, have %v in %+v", want, got, s.verdict.Partitions[partition])
	}
	return s
}

func (s *story) near(what string, got, want time.Duration) {
	s.Helper()
	if (got - want).Abs() > 2*poll {
		s.Fatalf("%s: want about %s, have %s", what, want, got)
	}
}

func (s *story) lasting(want time.Duration) *story {
	s.Helper()
	s.near("stall time", s.verdict.For, want)
	return s
}
