package pinot

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"
)

// replay answers with what a real Pinot said. go test -tags e2e -run Contract ./e2e -record writes these files.
func replay(t *testing.T, file string) *Client {
	var replies map[string]struct {
		Status int
		Body   json.RawMessage
	}
	text, err := os.ReadFile(filepath.Join("testdata", file+".json"))
	if err != nil || json.Unmarshal(text, &replies) != nil {
		t.Fatal("cannot read ", file, err)
	}
	return connect(t, Options{Controllers: []*url.URL{{Scheme: "http", Host: "controller.test"}}, ControllerTransport: roundTripper(func(r *http.Request) (*http.Response, error) {
		reply, ok := replies[r.Method+" "+r.URL.RequestURI()]
		if !ok {
			t.Errorf("%s has no reply to %s", file, r.URL)
		}
		return &http.Response{StatusCode: reply.Status, Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(reply.Body))}, nil
	})})
}

func TestRecordedReplies(t *testing.T) {
	for file, want := range map[string]string{
		"1.6.0/consuming":  `4 consumers [25 of "25"]; 2 CONSUMING; IN_PROGRESS 0-; paused false "", comments true; [dates_0 dates_1 dates_2 digests orders]`,
		"1.6.0/offline":    `2 consumers [0 of "0"]; 0 CONSUMING; IN_PROGRESS 0-; paused false "", comments true; [orders]`,
		"1.6.0/paused":     `0 consumers []; 0 CONSUMING; DONE 25-25; paused true "a & b", comments true; [orders]`,
		"1.5.1/consuming":  `4 consumers [25 of "25"]; 2 CONSUMING; IN_PROGRESS 0-; paused false "", comments true; [orders]`,
		"1.5.1/offline":    `2 consumers [0 of "0"]; 0 CONSUMING; IN_PROGRESS 0-; paused false "", comments true; [orders]`,
		"1.5.1/paused":     `0 consumers []; 0 CONSUMING; DONE 25-25; paused true "a & b", comments true; [orders]`,
		"1.4.0/consuming":  `4 consumers [25 of "25"]; 2 CONSUMING; IN_PROGRESS 0-; paused false "", comments true; [builds dates_0 dates_1 orders]`,
		"1.4.0/offline":    `2 consumers [0 of "0"]; 0 CONSUMING; IN_PROGRESS 0-; paused false "", comments true; [builds orders]`,
		"1.4.0/paused":     `0 consumers []; 0 CONSUMING; DONE 25-25; paused true "a & b", comments true; [orders]`,
		"1.3.0/consuming":  `4 consumers [25 of "25"]; 2 CONSUMING; IN_PROGRESS 0-; paused false "", comments true; [builds dates_0 dates_1 orders]`,
		"1.3.0/offline":    `2 consumers [0 of "0"]; 0 CONSUMING; IN_PROGRESS 0-; paused false "", comments true; [dates_0 orders]`,
		"1.3.0/paused":     `0 consumers []; 0 CONSUMING; DONE 25-25; paused true "a & b", comments true; [orders]`,
		"0.11.0/consuming": `4 consumers [25 of ""]; 2 CONSUMING; IN_PROGRESS 0-; paused false "", comments false; [orders]`,
		"0.11.0/offline":   `2 consumers [0 of ""]; 0 CONSUMING; IN_PROGRESS 0-; paused false "", comments false; [orders]`,
		"0.11.0/paused":    `0 consumers []; 0 CONSUMING; DONE 25-25; paused true "", comments false; [orders]`,
	} {
		c, ctx := replay(t, file), t.Context()
		consumers, err1 := c.Consumers(ctx, "orders")
		ideal, err2 := c.IdealState(ctx, "orders")
		metadata, err3 := c.SegmentMetadata(ctx, "orders", ideal.Newest[0].Name)
		pause, err4 := c.Pause(ctx, "orders")
		live, err5 := c.LiveInstances(ctx)
		tables, err6 := c.Tables(ctx)
		var first []string
		for _, consumer := range consumers.List[:min(1, len(consumers.List))] {
			first = append(first, fmt.Sprintf("%s of %q", consumer.Offset, consumer.Upstream))
		}
		got := fmt.Sprintf("%d consumers %s; %d CONSUMING; %s %s-%s; paused %v %q, comments %v; %v", len(consumers.List), first,
			ideal.Newest[0].Count(Consuming), metadata.Status, metadata.Start, metadata.End, pause.Active, pause.Comment, pause.KeepsComments, tables)
		if got != want || len(live) != 4 {
			t.Errorf("%s:\nhave %s\nwant %s\nlive %v, tables %v, errors %v", file, got, want, live, tables, []error{err1, err2, err3, err4, err5, err6})
		}
	}
}

func TestRecordedSilenceAfterAFailedBuild(t *testing.T) {
	for _, release := range []string{"1.3.0", "1.4.0"} {
		c := replay(t, release+"/build_failed")
		consumers, err := c.Consumers(t.Context(), "builds")
		if err != nil || len(consumers.List) > 0 || consumers.ServersFailing != 1 {
			t.Errorf("%s: %+v, %v", release, consumers, err)
		}
		external, err := c.ExternalView(t.Context(), "builds")
		if err != nil || external.Newest[0].Count(Consuming) != 1 {
			t.Errorf("%s: %+v, %v", release, external, err)
		}
	}
}
