// Package pinottest simulates a Pinot cluster and its Kafka, for quick tests and large fleets. It follows time.Now,
// so under testing/synctest hours pass at once. Contract tests hold it to a real cluster.
package pinottest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Cluster has a controller, which is an http.Handler, and two servers. It is safe for concurrent use.
type Cluster struct {
	// Old makes it answer as Pinot 0.11 does: no stream offsets, pause comments, databases or /liveinstances,
	// and a force commit that takes the whole table. Set it before the first request.
	Old bool
	// Before15 makes it answer as Pinot 1.4 does: a server reports none of a table's consumers once it has begun to
	// build a segment, and only ZooKeeper shows that it is restarting. Set it before the first request.
	Before15 bool
	// LosesReply, if set, is asked whether a server's report of its consumers is lost, as happens by chance from 1.2 to 1.4.
	LosesReply func() bool
	// PrefersServer0 makes the broker ask that server whenever it can, as adaptive server selection may.
	PrefersServer0 bool

	mux *http.ServeMux

	mu        sync.Mutex
	tables    map[string]*Table
	servers   [2]server
	streamCut bool
	is16      bool
	heap      heapProtection
	configs   map[string]string
	changes   []string
}

// A ServerState is how a server is faring.
type ServerState int

// The states of a server.
const (
	Up       ServerState = iota
	Killed               // gone without a word
	Hung                 // connected to ZooKeeper, and otherwise still
	Stopped              // shut down in good order
	Starting             // connected again, and loading its segments
)

type server struct {
	state ServerState
	skew  time.Duration
	// session counts its ZooKeeper sessions, and startedIn is the one in which it last started.
	session, startedIn int
	settings           map[string]string
}

func (s server) restarting() bool { return s.state == Stopped || s.state == Starting }

func (s server) live() bool { return s.state != Killed && s.state != Stopped }

// Server returns the instance name of server 0 or 1.
func Server(i int) string { return fmt.Sprintf("Server_pinot-%d_8098", i) }

// New returns a cluster with no tables.
func New() *Cluster {
	c := &Cluster{tables: map[string]*Table{}, configs: map[string]string{}}
	for i := range c.servers {
		c.servers[i].settings = waitingSettings()
	}
	c.mux = c.routes()
	return c
}

// ServeHTTP answers as a controller does.
func (c *Cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) { c.mux.ServeHTTP(w, r) }

// RoundTrip answers with no network in between.
func (c *Cluster) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	recorder := httptest.NewRecorder()
	c.ServeHTTP(recorder, r)
	return recorder.Result(), nil
}

// NewClient returns a client whose requests go to transport, which is a Cluster or something that wraps one.
func NewClient(transport http.RoundTripper) *pinot.Client {
	client, _ := pinot.NewClient(pinot.Options{ // it fails only for want of an address
		Controllers: []*url.URL{{Scheme: "http", Host: "controller.test"}}, ControllerTransport: transport, ServerTransport: transport,
	})
	return client
}

// Changes lists the calls so far that asked for a change, as method and path.
func (c *Cluster) Changes() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.changes)
}

func (c *Cluster) change(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.tables {
		t.advance()
	}
	do()
}

// SetServer changes a server's state. One that goes away loses its consumers, and reads their segments again when it is back.
func (c *Cluster) SetServer(i int, state ServerState) {
	c.change(func() {
		s := &c.servers[i]
		s.state = state
		if s.live() {
			return
		}
		s.session++
		s.startedIn = s.session
		for _, t := range c.tables {
			t.oldSegmentError[i] = false // it loads every segment afresh
		}
		c.eachReplicaOn(i, func(p *partition, r *replica) {
			*r = replica{offline: r.offline, newSession: true}
			p.keysLost[i] = false
			p.wedged[i] = false
		})
	})
}

// RenewSession gives a server a new ZooKeeper session with no restart, as a long pause of its JVM does.
func (c *Cluster) RenewSession(i int) {
	c.change(func() {
		c.servers[i].session++
		c.eachReplicaOn(i, func(_ *partition, r *replica) { r.newSession = true })
	})
}

func (c *Cluster) eachReplicaOn(server int, do func(*partition, *replica)) {
	for _, t := range c.tables {
		for _, p := range t.partitions {
			if r := p.replica(server); r != nil {
				do(p, r)
			}
		}
	}
}

// SkewClock sets a server's clock ahead, or behind.
func (c *Cluster) SkewClock(i int, by time.Duration) { c.change(func() { c.servers[i].skew = by }) }

// CutStream makes Kafka unreachable, or reachable again.
func (c *Cluster) CutStream(cut bool) { c.change(func() { c.streamCut = cut }) }

// DropTable deletes a table.
func (c *Cluster) DropTable(name string) { c.change(func() { delete(c.tables, name) }) }
