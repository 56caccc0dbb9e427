//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

var record = flag.Bool("record", false, "have TestContract write Pinot's replies to shared/pinot/testdata")

type recordedReply struct {
	Status int             `json:"status"`
	Body   json.RawMessage `json:"body"`
}

// A recording has replies by method and path.
type recording map[string]recordedReply

func (r recording) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	reply := recordedReply{Status: resp.StatusCode}
	if json.Valid(body) {
		reply.Body = body
	}
	r[req.Method+" "+req.URL.RequestURI()] = reply
	return &http.Response{StatusCode: resp.StatusCode, Header: resp.Header, Body: io.NopCloser(bytes.NewReader(body))}, err
}

func recordScene(t *testing.T, table *stack.Table, name string) {
	if !*record {
		return
	}
	replies := recording{}
	client := got(pinot.NewClient(pinot.Options{Controllers: []*url.URL{got(url.Parse(cluster.ControllerURL))(t)}, ControllerTransport: replies}))(t)
	watch := (&observe.Cluster{Sources: func() observe.Sources { return observe.Sources{Pinot: client, Limits: health.DefaultLimits()} }}).Watch(table.Name)
	watch.Thorough = true
	column := got(client.TimeColumn(t.Context(), table.Name, watch.Look(t.Context()).Config.TimeColumn))(t)
	got(client.Tables(t.Context()))(t)
	_, _ = client.Contents(t.Context(), table.Name, column) // a failed query is worth keeping too

	dir := filepath.Join(stack.Root(), "shared", "pinot", "testdata", cluster.Version)
	must(t, os.MkdirAll(dir, 0o755))
	must(t, os.WriteFile(filepath.Join(dir, name+".json"), append(got(json.MarshalIndent(replies, "", " "))(t), '\n'), 0o644))
}
