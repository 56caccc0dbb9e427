package pinottest

import (
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const adminPort = 8097

// waitingSettings are those that a simulated server begins with. Unlike Pinot's defaults, they allow a restart beside any stream.
func waitingSettings() map[string]string { return map[string]string{pinot.CatchUpWaitKey: "600000"} }

// SetServerSettings replaces all that a server gives as its settings. A real one takes up new ones only when it starts.
func (c *Cluster) SetServerSettings(i int, settings map[string]string) {
	c.change(func() { c.servers[i].settings = settings })
}

func serverHost(i int) string { return "pinot-" + strconv.Itoa(i) }

// adminAddress is where a server's admin port is. Over a real network, that is the listener which took the request.
func adminAddress(i int, r *http.Request) (host string, port int) {
	listener, isNetwork := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if isNetwork {
		return listener.IP.String(), listener.Port
	}
	return serverHost(i), adminPort
}

// askedServer is the one that a request to an admin port names, or else server 0.
func askedServer(r *http.Request) int {
	if r.URL.Hostname() == serverHost(1) {
		return 1
	}
	return 0
}

func (c *Cluster) appConfigs(r *http.Request) any {
	s := c.servers[askedServer(r)]
	if !s.live() || s.state == Hung {
		return failure{http.StatusServiceUnavailable, "the server does not answer"}
	}
	settings := map[string]string{}
	for key, value := range s.settings {
		settings[strings.ToLower(key)] = value
	}
	return map[string]map[string]string{"pinotConfig": settings}
}
