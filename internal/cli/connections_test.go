package cli

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// pipes is a listener with no network behind it, so that synctest's clock runs.
type pipes struct {
	waiting chan net.Conn
	open    atomic.Int64 // that the server has not closed
}

func (p *pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p.waiting; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p *pipes) Close() error { close(p.waiting); return nil }
func (*pipes) Addr() net.Addr { return &net.UnixAddr{} }

func (p *pipes) dial() net.Conn {
	client, server := net.Pipe()
	p.waiting <- server
	return client
}

// loiter sends the start of a request, and then a byte a second of the drip, for as long as the server lets it.
func (p *pipes) loiter(start, drip string) {
	conn := p.dial()
	p.open.Add(1)
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		p.open.Add(-1)
	}()
	go func() {
		_, err := io.WriteString(conn, start)
		for ; err == nil && drip != ""; _, err = io.WriteString(conn, drip) {
			time.Sleep(time.Second)
		}
	}()
	synctest.Wait()
}

func servePipes(t *testing.T, limit int) *pipes {
	p := &pipes{waiting: make(chan net.Conn)}
	server := newServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }), limit)
	go func() { _ = server.Serve(p) }()
	t.Cleanup(func() {
		_ = server.Close()
		time.Sleep(time.Second) // for the drips to notice
	})
	return p
}

const (
	requestStart = "POST /webhook HTTP/1.1\r\nHost: guard.test\r\n"
	wholeRequest = requestStart + "Content-Length: 0\r\n\r\n"
)

var loiterers = map[string]struct {
	start, drip string
	within      time.Duration
}{
	"silent":          {"", "", 10 * time.Second},
	"dripping header": {requestStart + "Slow: ", "x", 10 * time.Second},
	"dripping body":   {requestStart + "Content-Length: 100000\r\n\r\n", "x", 30 * time.Second},
	"idle":            {wholeRequest, "", 2 * time.Minute},
}

func TestSlowAndIdleClientsAreDropped(t *testing.T) {
	for name, c := range loiterers {
		synctest.Test(t, func(t *testing.T) {
			p := servePipes(t, maxConnections)
			p.loiter(c.start, c.drip)
			time.Sleep(c.within - time.Second)
			before := p.open.Load()
			if time.Sleep(2 * time.Second); before != 1 || p.open.Load() != 0 {
				t.Errorf("%s: %d open just before %s, and %d just after", name, before, c.within, p.open.Load())
			}
		})
	}
}

func TestLoiterersCannotLockOthersOut(t *testing.T) {
	const limit = 20
	for name, c := range loiterers {
		synctest.Test(t, func(t *testing.T) {
			p := servePipes(t, limit)
			ask := func(conn net.Conn) {
				_, _ = io.WriteString(conn, wholeRequest) // a failure shows in the reply
				reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
				if err != nil || reply.Body.Close() != nil || reply.StatusCode != http.StatusOK {
					t.Fatalf("%s: %v, %v", name, reply, err)
				}
			}
			regular := p.dial()
			for range 5 * limit {
				p.loiter(c.start, c.drip)
				ask(regular)
			}
			if open := p.open.Load(); open != limit-1 {
				t.Errorf("%s: %d are open", name, open)
			}
			ask(p.dial())
		})
	}
}

func TestAnEndlessHeaderIsCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := servePipes(t, maxConnections)
		p.loiter(requestStart+"Long: "+strings.Repeat("x", 100<<10), "")
		if time.Sleep(time.Second); p.open.Load() != 0 {
			t.Error("it is still open")
		}
	})
}
