package pinot

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// A flood is a reply that never ends. Each entry has its number in place of any #.
type flood struct {
	pending, entry string
	entries, read  int
}

func (f *flood) Read(p []byte) (int, error) {
	for len(f.pending) < len(p) {
		f.pending += strings.ReplaceAll(f.entry, "#", fmt.Sprint(f.entries))
		f.entries++
	}
	n := copy(p, f.pending)
	f.pending, f.read = f.pending[n:], f.read+n
	return n, nil
}

func sending(t *testing.T, body io.Reader) *Client {
	return connect(t, Options{Controllers: []*url.URL{{Scheme: "http", Host: "controller.test"}}, ControllerTransport: roundTripper(func(r *http.Request) (*http.Response, error) {
		reply := &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(body)}
		if r.URL.Path == "/cluster/info" {
			reply.Body = io.NopCloser(strings.NewReader(`{"clusterName": "c"}`))
		}
		return reply, nil
	})})
}

func TestEndlessRepliesEndAtALimit(t *testing.T) {
	consumers := func(c *Client) error { _, err := c.Consumers(t.Context(), "t"); return err }
	view := func(c *Client) error { _, err := c.ExternalView(t.Context(), "t"); return err }
	znode := func(c *Client) error { _, err := c.PausedTopics(t.Context(), "t"); return err }
	const consuming, realtime = `{"_segmentToConsumingInfoMap":{`, `{"REALTIME":{`
	long := strings.Repeat("x", 100_000)
	for _, c := range []struct {
		read               func(*Client) error
		start, entry, want string
		mib                int // read at most
	}{
		{consumers, consuming + `"`, long, "limit of 1 MiB for one value", 2},
		{consumers, consuming, strings.Repeat(" ", 1000), "limit of 1 MiB for one value", 2},
		{consumers, consuming + `"t__0__0__x":[`, `{},`, "limit of 50000 replicas", 1},
		{consumers, consuming + `"t__0__0__x":[{"more":`, `{"a":`, "exceeded max depth", 1},
		{consumers, consuming, `"` + long + `":[],`, "limit of 32 MiB", 33},
		{view, realtime + `"t__0__0__x":{`, `"server#":"ONLINE",`, "limit of 1 MiB for one value", 2},
		{view, realtime, `"t__#__0__x":{},`, "limit of 50000 replicas", 2},
		{view, realtime, `"t__#__0__` + long + `":{},`, "limit of 8 MiB for the newest", 9},
		{view, realtime, `"uploaded#":{"` + long + `":"ERROR"},`, "limit of 8 MiB for the newest", 9},
		{view, realtime + `"t__0__0__x":`, `[`, "exceeded max depth", 1},
		{view, realtime, `"t__0__#__x":{"` + long + `":"ONLINE"},`, "limit of 256 MiB", 257},
		{znode, `{"simpleFields":{"pauseState":"`, long, "limit of 1 MiB for one value", 2},
		{znode, `{"mapFields":`, `{"a":`, "exceeded max depth", 1},
	} {
		body := &flood{pending: c.start, entry: c.entry}
		if err := c.read(sending(t, body)); err == nil || !strings.Contains(err.Error(), c.want) || len(err.Error()) > 600 || body.read > c.mib<<20 {
			t.Errorf("%s%.30s: want %q, have %.700v after %d bytes", c.start, c.entry, c.want, err, body.read)
		}
	}
}

const (
	wholeConsumers = `{"serversFailingToRespond":1,"_segmentToConsumingInfoMap":{"t__0__1__x":[{"serverName":"s","consumerState":"CONSUMING","lastConsumedTimestamp":9,
		"partitionToOffsetMap":{"0":"5"},"partitionOffsetInfo":{"currentOffsetsMap":{"0":"5"},"latestUpstreamOffsetMap":{"0":"7"},"availabilityLagMsMap":null}}],"uploaded":[]}}`
	wholeView = `{"OFFLINE":null,"REALTIME":{"t__0__0__x":{"s":"ERROR"},"t__0__1__x":{"s":"CONSUMING"},"t__1__0__x":{"s":"OFFLINE"}}}`
)

// Half a reply would say that the other partitions are dead, or missing.
func TestNoPartOfAReplyIsTakenForTheWhole(t *testing.T) {
	for whole, read := range map[string]func(*Client) error{
		wholeConsumers: func(c *Client) error { _, err := c.Consumers(t.Context(), "t"); return err },
		wholeView:      func(c *Client) error { _, err := c.IdealState(t.Context(), "t"); return err },
	} {
		for end := range len(whole) {
			if err := read(sending(t, strings.NewReader(whole[:end]))); err == nil || !strings.Contains(err.Error(), "cut short") {
				t.Errorf("%s: %v", whole[:end], err)
			}
		}
		if err := read(sending(t, strings.NewReader(whole))); err != nil {
			t.Error(err)
		}
	}
}

func TestALongHistoryIsWithinTheLimits(t *testing.T) {
	const partitions, each = 1024, 100
	var text strings.Builder
	for i := range partitions * each {
		fmt.Fprintf(&text, `"orders__%d__%d__20260301T0912Z":{"Server_a_8098":"ONLINE","Server_b_8098":"ERROR"},`, i%partitions, i/partitions)
	}
	segments := "{" + strings.TrimSuffix(text.String(), ",") + "}"
	view, err := sending(t, strings.NewReader(`{"REALTIME":`+segments+`}`)).ExternalView(t.Context(), "orders")
	if err != nil || len(view.Newest) != partitions || view.Newest[7].Sequence != each-1 || len(view.Errors) != maxErrorSegments {
		t.Errorf("%d partitions and %d errors: %v", len(view.Newest), len(view.Errors), err)
	}
	znode := `{"mapFields":` + segments + `,"simpleFields":{"pauseState":"{\"indexOfInactiveTopics\":[1]}"}}`
	if topics, err := sending(t, strings.NewReader(znode)).PausedTopics(t.Context(), "orders"); err != nil || fmt.Sprint(topics) != "[1]" {
		t.Error(topics, err)
	}
}
