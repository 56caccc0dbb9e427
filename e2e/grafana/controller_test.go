//go:build e2e

package grafana

import (
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// serverTimeout is how long Pinot's controller waits for a server that hangs, when it is asked for a table's consumers.
const serverTimeout = 30 * time.Second

// A controller adds that wait to the simulator, which always answers at once.
type controller struct {
	*pinottest.Cluster
	serverHangs atomic.Bool
}

func (c *controller) setServer(i int, state pinottest.ServerState) {
	c.SetServer(i, state)
	c.serverHangs.Store(state == pinottest.Hung)
}

func (c *controller) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if c.serverHangs.Load() && strings.HasSuffix(r.URL.Path, "/consumingSegmentsInfo") {
		select {
		case <-time.After(serverTimeout):
		case <-r.Context().Done():
		}
	}
	c.Cluster.ServeHTTP(w, r)
}
