package cli

import (
	"container/list"
	"net"
	"net/http"
	"sync"
	"time"
)

// maxConnections leaves room for an alert about each of a thousand tables, from each of two Alertmanagers.
const maxConnections = 2048

// newServer returns a server that slow or idle clients cannot exhaust.
func newServer(handler http.Handler, limit int) *http.Server {
	open := &connections{limit: limit, places: map[net.Conn]*list.Element{}}
	return &http.Server{
		Handler: handler, MaxHeaderBytes: 64 << 10, ConnState: open.note,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, WriteTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute,
	}
}

// connections makes room by closing the one that has gone longest without starting or
// ending a request. To turn new ones away instead would let idle clients lock Alertmanager out.
type connections struct {
	limit int

	mu     sync.Mutex
	order  list.List // of net.Conn, stalest first
	places map[net.Conn]*list.Element
}

func (c *connections) note(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch place := c.places[conn]; {
	case state == http.StateNew:
		c.places[conn] = c.order.PushBack(conn)
	case place == nil: // it was closed here
	case state == http.StateClosed || state == http.StateHijacked:
		c.remove(conn)
	default:
		c.order.MoveToBack(place)
	}
	if c.order.Len() > c.limit {
		stalest := c.order.Front().Value.(net.Conn)
		c.remove(stalest)
		go stalest.Close() // with TLS, closing waits for the client
	}
}

func (c *connections) remove(conn net.Conn) {
	c.order.Remove(c.places[conn])
	delete(c.places, conn)
}
