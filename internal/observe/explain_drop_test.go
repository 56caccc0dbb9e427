package observe_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// A forbidder refuses the routes that contain its path.
type forbidder struct {
	*pinottest.Cluster
	path string
}

func (f forbidder) RoundTrip(r *http.Request) (*http.Response, error) {
	if !strings.Contains(r.URL.Path, f.path) {
		return f.Cluster.RoundTrip(r)
	}
	reply := httptest.NewRecorder()
	reply.WriteHeader(http.StatusForbidden)
	return reply.Result(), nil
}

func TestADropIsPutDownToTheDecoderOnlyIfPinotSaysThatItHasNoException(t *testing.T) {
	const decoder, both = `for "Failed to decode StreamMessage".`, `for "Failed to decode StreamMessage" and "Caught exception while".`
	for _, c := range []struct {
		name, forbidden string
		sparesServers   bool
		want            string
	}{
		{"it has none", "/nothing", false, decoder},
		{"the read fails", "/debug", false, both},
		{"it is not asked", "/nothing", true, both},
	} {
		cluster := pinottest.New()
		cluster.AddTable(pinottest.TableSpec{Name: "orders", Partitions: 1})
		client := pinottest.NewClient(forbidder{cluster, c.forbidden})
		consumers, err := client.Consumers(t.Context(), "orders")
		if err != nil {
			t.Fatal(err)
		}
		query := observe.DropQuery{Table: "orders", Consumer: consumers.List[0], SparesServers: c.sparesServers}
		if have := query.Explain(t.Context(), client, nil).Search; !strings.HasSuffix(have, c.want) {
			t.Errorf("%s: want %s, have %s", c.name, c.want, have)
		}
	}
}
