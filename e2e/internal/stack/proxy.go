package stack

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A Proxy forwards TCP connections, and can delay their replies or cut them.
type Proxy struct {
	Address string

	target   string
	listener net.Listener
	delay    atomic.Int64
	cut      atomic.Bool
	open     sync.Map // of net.Conn
}

func newProxy(addr, target string) (*Proxy, error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, err
	}
	p := &Proxy{Address: addr, target: target, listener: listener}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.forward(client)
		}
	}()
	return p, nil
}

// Delay holds back every reply for that long.
func (p *Proxy) Delay(d time.Duration) { p.delay.Store(int64(d)) }

// Cut drops every connection, present and future, until it is called with false.
func (p *Proxy) Cut(cut bool) {
	p.cut.Store(cut)
	if cut {
		for conn := range p.open.Range {
			_ = conn.(net.Conn).Close()
		}
	}
}

func (p *Proxy) close() {
	_ = p.listener.Close()
	p.Cut(true)
}

func (p *Proxy) forward(client net.Conn) {
	defer client.Close()
	p.open.Store(client, nil)
	defer p.open.Delete(client)
	if p.cut.Load() {
		return
	}
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	buffer := make([]byte, 1<<20)
	for {
		n, err := server.Read(buffer)
		time.Sleep(time.Duration(p.delay.Load()))
		if _, writeErr := client.Write(buffer[:n]); err != nil || writeErr != nil {
			return
		}
	}
}
