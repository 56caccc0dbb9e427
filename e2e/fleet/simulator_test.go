package fleet

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"sync"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// A fleet is a set of like tables, with two replicas.
type fleet struct {
	Tables, Partitions int
	History            int // finished segments in each partition
	// ReplaceEvery is the number of polls after which the oldest table is dropped and a new one made. 0 is never.
	ReplaceEvery int
	Fault        string // a key of faults, for every table
	// Shipped is for an exporter with the shipped poll interval, so that a segment lasts forty of those.
	Shipped bool
	// Mixed has the tables take the kinds in turn. Otherwise all are plain.
	Mixed bool
}

var kinds = []pinottest.TableSpec{
	{},
	{Upsert: "FULL", Task: "UpsertCompactionTask"},
	{Upsert: "PARTIAL"},
	{Dedup: true},
	{KeepOneIn: 10},
}

var reference = fleet{Tables: 1000, Partitions: 16, History: 125}

func (f fleet) String() string {
	return fmt.Sprintf("%d tables x %d partitions x 2 replicas, %d finished segments a table", f.Tables, f.Partitions, f.Partitions*f.History)
}

var faults = map[string]func(*pinottest.Table){
	"":        func(*pinottest.Table) {},
	"offline": func(t *pinottest.Table) { t.TakeOffline(0) },
	"three": func(t *pinottest.Table) {
		t.Freeze(3, 0)
		t.Seal(500)
		t.TakeOffline(1000)
	},
}

const (
	recordsPerSecond = 1000
	pollsPerSegment  = 40
	serverTimeout    = 10 * time.Second
)

// Traffic is what a simulator has served.
type traffic struct {
	Requests, Polls, Queries, Changes int
	Bytes                             int // of the replies' bodies
	Replaced                          int // tables
	Histories                         int // reads of the metadata of all of a table's segments
	HistoryQueries                    int // that read the rows of old segments
	FirstHistoryQuery                 string
}

// A simulator moves a table on at each poll, so that offsets move and segments roll however short the interval is.
type simulator struct {
	fleet
	cluster *pinottest.Cluster

	mu     sync.Mutex
	tables map[string]*pinottest.Table
	steps  map[string]int // by table: how many it has been moved on
	served traffic
	hangs  bool
}

// step is how far a poll moves a table on. It is more than the interval, or the real clock would move the table too.
func (f fleet) step() time.Duration { return f.interval().Truncate(time.Second) + time.Second }

func tableName(i int) string { return fmt.Sprintf("events_%04d", i) }

func newSimulator(input string) (http.Handler, error) {
	s := &simulator{cluster: pinottest.New(), tables: map[string]*pinottest.Table{}, steps: map[string]int{}}
	if err := json.Unmarshal([]byte(input), &s.fleet); err != nil {
		return nil, err
	}
	for i := range s.Tables {
		s.addTable(i)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/", s.serve)
	mux.HandleFunc("GET /tables/{table}/consumingSegmentsInfo", s.servePoll)
	mux.HandleFunc("POST /sql", s.serveQuery)
	mux.HandleFunc("GET /traffic", s.serveTraffic)
	mux.HandleFunc("GET /commits", s.serveCommits)
	mux.HandleFunc("GET /sicken", s.serveSicken)
	return mux, nil
}

// serveSicken starts one of the sicknesses in place of the last, and answers with the number of tables that it affects.
func (s *simulator) serveSicken(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	unwell := s.Tables
	s.hangs = r.FormValue("with") == "hung"
	switch r.FormValue("with") {
	case "hung":
		s.cluster.SetServer(1, pinottest.Hung)
	case "killed":
		s.cluster.SetServer(1, pinottest.Killed)
	case "stalled":
		s.cluster.SetServer(1, pinottest.Up)
		unwell = s.Tables * 3 / 10
		for i := range unwell {
			s.tables[tableName(i)].TakeOffline(0)
		}
	}
	_ = json.NewEncoder(w).Encode(unwell) // the reader will notice
}

func (s *simulator) addTable(i int) {
	var spec pinottest.TableSpec
	if s.Mixed {
		spec = kinds[i%len(kinds)]
	}
	spec.Name = tableName(i)
	spec.Partitions = s.Partitions
	spec.History = s.History
	spec.Rate = recordsPerSecond
	spec.FlushRows = recordsPerSecond * pollsPerSegment * int64(s.step().Seconds())
	t := s.cluster.AddTable(spec)
	s.steps[spec.Name] = i % pollsPerSegment // so that the tables commit in turn
	t.Advance(time.Duration(s.steps[spec.Name]) * s.step())
	faults[s.Fault](t)
	s.tables[tableName(i)] = t
}

func (s *simulator) servePoll(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	if s.served.Polls++; s.ReplaceEvery > 0 && s.served.Polls%s.ReplaceEvery == 0 {
		oldest := s.served.Replaced
		s.cluster.DropTable(tableName(oldest))
		delete(s.tables, tableName(oldest))
		s.addTable(oldest + s.Tables)
		s.served.Replaced++
	}
	if t := s.tables[r.PathValue("table")]; t != nil {
		t.Advance(s.step())
		s.steps[r.PathValue("table")]++
	}
	hangs := s.hangs
	s.mu.Unlock()
	if hangs {
		time.Sleep(serverTimeout)
	}
	s.serve(w, r)
}

func (s *simulator) serveQuery(w http.ResponseWriter, r *http.Request) {
	var q query
	body, err := io.ReadAll(r.Body)
	if err := errors.Join(err, json.Unmarshal(body, &q)); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	s.serve(w, r)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.served.Queries++
	if consuming := s.History + s.steps[q.table()]/pollsPerSegment; q.readsHistory(consuming) {
		s.served.HistoryQueries++
		s.served.FirstHistoryQuery = cmp.Or(s.served.FirstHistoryQuery, q.SQL)
	}
}

type countingWriter struct {
	http.ResponseWriter
	bytes int
}

func (w *countingWriter) Write(p []byte) (int, error) {
	w.bytes += len(p)
	return w.ResponseWriter.Write(p)
}

func (s *simulator) serve(w http.ResponseWriter, r *http.Request) {
	counted := &countingWriter{ResponseWriter: w}
	s.cluster.ServeHTTP(counted, r)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.served.Requests++
	s.served.Bytes += counted.bytes
	if path.Base(r.URL.Path) == "zkmetadata" {
		s.served.Histories++
	}
}

func (s *simulator) serveTraffic(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.served.Changes = len(s.cluster.Changes())
	_ = json.NewEncoder(w).Encode(s.served) // the reader will notice
}

// serveCommits is apart from the traffic, because it is slow. All partitions of a table commit together.
func (s *simulator) serveCommits(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	commits := 0
	for _, t := range s.tables {
		commits += s.Partitions * (t.Records(0).Sequence - s.History)
	}
	_ = json.NewEncoder(w).Encode(commits) // the reader will notice
}

// A controller is a simulator's process.
type controller struct {
	service
	fleet
}

func startController(b *testing.B, f fleet) controller {
	input, err := json.Marshal(f)
	must(b, err)
	return controller{startRole(b, "simulator", string(input)), f}
}

func (c controller) traffic() traffic { return getJSON[traffic](c.service, "/traffic") }

func (c controller) commits() int { return getJSON[int](c.service, "/commits") }

// awaitRounds waits until the tables have been polled that many more times, on average.
func (c controller) awaitRounds(n int) {
	goal := c.traffic().Polls + n*c.Tables
	await(c.b, "polls", func() bool { return c.traffic().Polls >= goal })
}
