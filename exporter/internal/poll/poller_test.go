package poll

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"

	"github.com/pinot-guard/pinot-guard/exporter/internal/audit"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

const (
	interval = 15 * time.Second
	polling  = "consumingSegmentsInfo"
)

// A call is a request that Pinot got. Its route is the last part of its path.
type call struct {
	at           time.Time
	table, route string
}

// A trouble answers in Pinot's place, or returns nil and nil to let the request through.
type trouble func(call, *http.Request) (*http.Response, error)

// A site is a poller and a simulated Pinot, under synctest's clock. That also fails a test which leaves a goroutine behind.
type site struct {
	*testing.T
	*Poller
	pinot    *pinottest.Cluster
	tables   []*pinottest.Table
	accounts bool

	lock    sync.Mutex
	calls   []call
	trouble trouble
	// atPorts answers in the place of the servers' admin ports.
	atPorts trouble
	asking  map[string]bool // the tables that have a poll's request open
}

func name(i int) string { return fmt.Sprintf("t%03d", i) }

var tableName = regexp.MustCompile(`t\d{3}`)

// busy commits every few minutes, and stands still for some seconds to do so.
var busy = pinottest.TableSpec{Rate: 100, FlushRows: 17_000, CommitTime: 5 * time.Second, History: 3}

func withSite(t *testing.T, tables int, spec pinottest.TableSpec, perSecond float64, test func(*site)) {
	withOptions(t, tables, spec, perSecond, func(*Options, audit.Sources) {}, test)
}

func withOptions(t *testing.T, tables int, spec pinottest.TableSpec, perSecond float64, set func(*Options, audit.Sources), test func(*site)) {
	synctest.Test(t, func(t *testing.T) {
		s := &site{T: t, pinot: pinottest.New(), asking: map[string]bool{}}
		for i := range tables {
			spec.Name = name(i)
			s.tables = append(s.tables, s.pinot.AddTable(spec))
		}
		client, err := pinot.NewClient(pinot.Options{
			Controllers: []*url.URL{{Scheme: "http", Host: "controller.test"}}, ControllerTransport: s, ServerTransport: adminPort{s}, MaxRequestsPerSecond: perSecond,
		})
		if err != nil {
			t.Fatal(err)
		}
		options := Options{Interval: interval, QueryInterval: time.Minute, Includes: func(string) bool { return true }}
		set(&options, audit.Sources{Pinot: client, Limits: health.DefaultLimits()})
		s.accounts = options.Follow != nil
		s.Poller = New(func() observe.Sources { return observe.Sources{Pinot: client, Limits: health.DefaultLimits()} }, options, log.NewNopLogger())
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { s.Poller.Run(ctx) })
		defer running.Wait()
		defer stop()
		test(s)
	})
}

// RoundTrip also holds every test to the rule that two polls of a table never overlap. A probe of a hung server runs beside them.
func (s *site) RoundTrip(r *http.Request) (*http.Response, error) {
	c := call{time.Now(), tableName.FindString(r.URL.Path), path.Base(r.URL.Path)}
	s.lock.Lock()
	s.calls = append(s.calls, c)
	trouble := s.trouble
	isPoll := c.route == polling || !s.accounts // an account reads the other routes beside the polls
	if c.table != "" && c.route != "schema" && isPoll && !s.gate.someHang() {
		if s.asking[c.table] {
			s.Errorf("two polls of %s at once", c.table)
		}
		s.asking[c.table] = true
		defer func() {
			s.lock.Lock()
			defer s.lock.Unlock()
			delete(s.asking, c.table)
		}()
	}
	s.lock.Unlock()
	if trouble != nil {
		if resp, err := trouble(c, r); resp != nil || err != nil {
			return resp, err
		}
	}
	return s.pinot.RoundTrip(r)
}

type adminPort struct{ *site }

func (a adminPort) RoundTrip(r *http.Request) (*http.Response, error) {
	a.lock.Lock()
	trouble := a.atPorts
	a.lock.Unlock()
	if trouble != nil {
		if resp, err := trouble(call{}, r); resp != nil || err != nil {
			return resp, err
		}
	}
	return a.pinot.RoundTrip(r)
}

func (s *site) sufferAtPorts(t trouble) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.atPorts = t
}

func (s *site) suffer(t trouble) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.trouble = t
}

// during lets time pass, and returns the calls that were made in it.
func (s *site) during(d time.Duration) []call {
	s.lock.Lock()
	s.calls = nil
	s.lock.Unlock()
	time.Sleep(d)
	s.lock.Lock()
	defer s.lock.Unlock()
	return slices.Clone(s.calls)
}

func (s *site) report(i int) Report { return s.Snapshot().Tables[i] }

// allHealthy looks at the tables from that one on.
func (s *site) allHealthy(from int) {
	s.Helper()
	for _, r := range s.Snapshot().Tables[from:] {
		if r.Verdict.Status != health.Healthy {
			s.Fatalf("%s: %+v", r.Name, r.Verdict.Finding)
		}
	}
}

// only takes "" for any table.
func only(calls []call, table, route string) []call {
	return slices.DeleteFunc(slices.Clone(calls), func(c call) bool { return c.route != route || table != "" && c.table != table })
}

// busiest returns the most calls within any stretch of that length.
func busiest(calls []call, stretch time.Duration) (most int) {
	first := 0
	for last, c := range calls {
		for c.at.Sub(calls[first].at) >= stretch {
			first++
		}
		most = max(most, last-first+1)
	}
	return most
}

func answer(status int, body io.Reader) (*http.Response, error) {
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(body)}, nil
}

func delay(r *http.Request, d time.Duration) (*http.Response, error) {
	select {
	case <-time.After(d):
	case <-r.Context().Done():
	}
	return nil, r.Context().Err()
}

func TestAHealthyFleetIsReadLightlyAndEvenly(t *testing.T) {
	const tables = 100
	spec := busy
	spec.CommitTime = 0
	withSite(t, tables, spec, 50, func(s *site) {
		time.Sleep(2 * time.Minute)
		calls := s.during(observe.RereadEvery)
		s.allHealthy(0)
		polls, ideal := only(calls, "", polling), only(calls, "", "idealstate")
		if perPoll := float64(len(calls)) / float64(len(polls)); perPoll > 1.5 {
			s.Errorf("%.2f requests a poll", perPoll)
		}
		// Each table has committed three times.
		if external := only(calls, "", "externalview"); len(ideal) < tables*9/10 || len(ideal) > tables*11/10 || len(external) > 0 {
			s.Errorf("%d ideal states and %d external views", len(ideal), len(external))
		}
		// In step, they would come at the cap: 50 polls in a second, and all ideal states in one interval.
		if polls, ideal := busiest(polls, time.Second), busiest(ideal, interval); polls > 35 || ideal > 20 {
			s.Errorf("%d polls in one second, and %d ideal states in one interval", polls, ideal)
		}
	})
}

func TestAtTheCapSuspiciousTablesGoFirst(t *testing.T) {
	const tables, perSecond = 200, 5
	withSite(t, tables, busy, perSecond, func(s *site) {
		if most := busiest(s.during(10*time.Minute), 10*time.Second); most < 10*perSecond || most > 10*perSecond+1 {
			s.Errorf("%d requests in 10 s", most)
		}
		s.tables[0].TakeOffline(0)
		calls := s.during(5 * time.Minute)
		if details := only(calls, name(0), "metadata"); len(details) == 0 || !slices.ContainsFunc(only(calls, name(0), polling), func(poll call) bool {
			return !poll.at.After(details[0].at) && details[0].at.Sub(poll.at) < interval
		}) {
			s.Error("the details of a new fault waited behind the healthy tables")
		}
		if r := s.report(0); r.Verdict.Cause != health.AllReplicasOffline || r.Period > 2*interval {
			s.Errorf("%+v, with a period of %s", r.Verdict.Finding, r.Period)
		}
		for range 40 {
			time.Sleep(interval)
			s.allHealthy(1)
		}
		var periods []time.Duration
		for _, r := range s.Snapshot().Tables {
			periods = append(periods, r.Period)
		}
		if slices.Sort(periods); periods[tables/2] < tables/perSecond*time.Second || periods[tables-1] > 5*time.Minute {
			s.Errorf("the median period is %s, and the longest %s", periods[tables/2], periods[tables-1])
		}
	})
}

func TestAtTheCapRowCountsStretchWithThePolls(t *testing.T) {
	// As many tables for each request a second as a thousand have under the default cap.
	withSite(t, 200, pinottest.TableSpec{Partitions: 1, Rate: 1}, 10, func(s *site) {
		time.Sleep(5 * time.Minute)
		calls := s.during(observe.RereadEvery)
		polls, counts := len(only(calls, "", polling)), len(only(calls, "", "sql"))
		if len(calls)*2 > polls*3 || counts < polls/6 {
			s.Errorf("%d requests and %d row counts, for %d polls", len(calls), counts, polls)
		}
	})
}

func TestASlowStreamDoesNotStretchRowCounts(t *testing.T) {
	withSite(t, 1, pinottest.TableSpec{}, 50, func(s *site) {
		s.suffer(func(c call, r *http.Request) (*http.Response, error) {
			if c.route == polling {
				return delay(r, 30*time.Second)
			}
			return nil, nil
		})
		time.Sleep(5 * time.Minute)
		if counts := len(only(s.during(10*time.Minute), "", "sql")); counts != 10 {
			s.Errorf("%d row counts in 10 minutes", counts)
		}
	})
}

func TestALostServerCostsNoRequestForEachPartition(t *testing.T) {
	withSite(t, 20, pinottest.TableSpec{Partitions: 16, Rate: 100}, 50, func(s *site) {
		time.Sleep(time.Minute)
		s.pinot.SetServer(1, pinottest.Killed)
		s.tables[0].Freeze(7, 0)
		calls := s.during(2 * time.Minute)
		if all, frozen := only(calls, "", "metadata"), only(calls, name(0), "metadata"); len(all) != len(frozen) || len(frozen) == 0 || len(frozen) > 9 {
			s.Errorf("%d reads of metadata, %d of them for the one frozen partition", len(all), len(frozen))
		}
		if f := s.report(1).Verdict.Finding; f.Cause != health.ServerDown {
			s.Errorf("%+v", f)
		}
	})
}

func TestAStrugglingControllerIsAskedLess(t *testing.T) {
	for kind, struggle := range map[string]func(*http.Request) (*http.Response, error){
		"overloaded": func(*http.Request) (*http.Response, error) { return answer(http.StatusServiceUnavailable, http.NoBody) },
		"slow":       func(r *http.Request) (*http.Response, error) { return delay(r, 6*time.Second) },
		"hung":       func(r *http.Request) (*http.Response, error) { return delay(r, time.Hour) },
		"failing": func(*http.Request) (*http.Response, error) {
			return answer(http.StatusInternalServerError, http.NoBody)
		},
	} {
		withSite(t, 100, pinottest.TableSpec{Rate: 100}, 10, func(s *site) {
			time.Sleep(3 * time.Minute)
			usual := len(s.during(2 * time.Minute))
			s.suffer(func(_ call, r *http.Request) (*http.Response, error) { return struggle(r) })
			time.Sleep(10 * time.Minute)
			// Failing tables are polled a quarter as often. Strain also cuts the cap to a tenth.
			most := 2*60 + 10
			if kind == "failing" {
				most = usual * 2 / 3
			}
			if asked := len(s.during(2 * time.Minute)); asked > most {
				s.Errorf("%s: %d requests, and %d before", kind, asked, usual)
			}
			s.suffer(nil)
			time.Sleep(5 * time.Minute)
			if asked := len(s.during(2 * time.Minute)); asked < usual*9/10 {
				s.Errorf("%s: %d requests after it is over, and %d before", kind, asked, usual)
			}
			s.allHealthy(0)
		})
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// endless gives the start, and then the filling without end, with that pause before each read.
func endless(r *http.Request, start string, filling byte, pause time.Duration) (*http.Response, error) {
	return answer(http.StatusOK, io.MultiReader(strings.NewReader(start), readerFunc(func(p []byte) (int, error) {
		if _, err := delay(r, pause); err != nil { //nolint:bodyclose // there is none
			return 0, err
		}
		if pause > 0 {
			p = p[:1]
		}
		for i := range p {
			p[i] = filling
		}
		return len(p), nil
	})))
}

func TestABadReplyCostsOnlyItsTable(t *testing.T) {
	bad := []struct {
		want  string
		reply func(*http.Request) (*http.Response, error)
	}{
		{"no reply within 45s", func(r *http.Request) (*http.Response, error) { return delay(r, time.Hour) }},
		{"did not end within 45s", func(r *http.Request) (*http.Response, error) { return endless(r, `{"a":"`, 'x', time.Second) }},
		{"over the limit of 1 MiB", func(r *http.Request) (*http.Response, error) { return endless(r, `{"a":"`, 'x', 0) }},
		{"exceeded max depth", func(r *http.Request) (*http.Response, error) { return endless(r, `{"a":`, '[', 0) }},
		{"cut short", func(*http.Request) (*http.Response, error) { return answer(http.StatusOK, strings.NewReader(`{"a":`)) }},
		{"answered 503", func(*http.Request) (*http.Response, error) { return answer(http.StatusServiceUnavailable, http.NoBody) }},
	}
	// The cap is half used, so that the healthy tables would feel it if it were cut. The broker is down too.
	withSite(t, 300, pinottest.TableSpec{Partitions: 1}, 70, func(s *site) {
		time.Sleep(2 * time.Minute)
		s.suffer(func(c call, r *http.Request) (*http.Response, error) {
			for i, b := range bad {
				if c.table == name(i) && c.route == polling {
					return b.reply(r)
				}
			}
			if c.route == "sql" {
				return answer(http.StatusServiceUnavailable, http.NoBody)
			}
			return nil, nil
		})
		for range 12 {
			time.Sleep(interval)
			s.allHealthy(len(bad))
			for _, r := range s.Snapshot().Tables[len(bad):] {
				if since := time.Since(r.Time); since > interval*3/2 {
					s.Fatalf("%s was last read %s ago", r.Name, since)
				}
			}
		}
		for i, b := range bad {
			if f := s.report(i).Verdict.Finding; f.Status != health.Unknown || !strings.Contains(f.Evidence, b.want) {
				s.Errorf("want %q, have %+v", b.want, f)
			}
		}
	})
}

func pollingGoroutines() int {
	synctest.Wait()
	stacks := make([]byte, 4<<20)
	return strings.Count(string(stacks[:runtime.Stack(stacks, true)]), "poll.(*Poller).follow.func")
}

func TestDroppedTablesLeaveNothingBehind(t *testing.T) {
	const tables = 10
	withSite(t, tables, pinottest.TableSpec{}, 50, func(s *site) {
		time.Sleep(time.Minute)
		before := pollingGoroutines()
		s.suffer(func(c call, r *http.Request) (*http.Response, error) {
			if strings.HasSuffix(c.table, "3") { // these are dropped in the middle of a request
				return delay(r, time.Hour)
			}
			return nil, nil
		})
		for i := range 5 * tables {
			s.pinot.DropTable(name(i))
			s.pinot.AddTable(pinottest.TableSpec{Name: name(i + tables)})
			time.Sleep(interval / 3)
		}
		time.Sleep(time.Minute)
		if after, known := pollingGoroutines(), len(s.Snapshot().Tables); before == 0 || after != before || known != tables {
			s.Errorf("%d tables and %d goroutines, from %d and %d", known, after, tables, before)
		}
	})
}

func TestAScrapeDoesNotWaitForThePatterns(t *testing.T) {
	var matching chan struct{}
	set := func(o *Options, _ audit.Sources) {
		matching = make(chan struct{}) // inside synctest's bubble
		o.Unmatched = func([]string) []config.Unmatched {
			<-matching
			return []config.Unmatched{{Pattern: "nothing*"}}
		}
	}
	withOptions(t, 1, busy, 0, set, func(s *site) {
		synctest.Wait()
		if s.mu.TryLock() {
			s.mu.Unlock()
		} else {
			s.Error("the patterns are matched under the lock that a scrape takes")
		}
		close(matching)
		synctest.Wait()
		if have := s.Snapshot().Unmatched; len(have) != 1 {
			s.Errorf("have %v", have)
		}
	})
}
