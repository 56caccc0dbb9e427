package stack

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
)

// AdminAddress is the host and port of the server's own API.
func (s *Server) AdminAddress() string { return strings.TrimSuffix(host(s.healthURL), "/health") }

// MoveSegment gives a segment to one server alone, by editing the ideal state in ZooKeeper.
func (t *Table) MoveSegment(ctx context.Context, segment, state string, to *Server) error {
	path := url.QueryEscape("/guard/IDEALSTATES/" + t.Name + "_REALTIME")
	text, err := t.cluster.Get(ctx, "/zk/get?path="+path)
	if err != nil {
		return err
	}
	var record struct {
		ID       string                       `json:"id"`
		Simple   map[string]string            `json:"simpleFields"`
		Segments map[string]map[string]string `json:"mapFields"`
		Lists    map[string][]string          `json:"listFields"`
	}
	if err := json.Unmarshal(text, &record); err != nil {
		return err
	}
	record.Segments[segment] = map[string]string{to.Instance: state}
	if text, err = json.Marshal(record); err != nil {
		return err
	}
	return t.call(ctx, http.MethodPut, "/zk/put?expectedVersion=-1&path="+path, string(text))
}
