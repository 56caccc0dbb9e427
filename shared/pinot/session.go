package pinot

import (
	"context"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// RestartedSince reports whether a server has started afresh since it last consumed a segment that is now OFFLINE on it.
// It needs the /zk routes.
//
// Helix keeps each replica's previous state for one ZooKeeper session. A session can also end with no restart, but only
// a start makes the server write its instance config once it has joined.
func (c *Client) RestartedSince(ctx context.Context, table, segment, server string) (bool, error) {
	root, err := c.znode(ctx)
	if err != nil {
		return false, err
	}
	path := func(parts ...string) string { return root + url.QueryEscape(strings.Join(parts, "/")) }
	session, err := c.znodeStat(ctx, path("LIVEINSTANCES", server))
	if err != nil {
		return false, err
	}
	config, err := c.znodeStat(ctx, path("CONFIGS", "PARTICIPANT", server))
	if err != nil || config.Modified < session.Created {
		return false, err
	}
	sessionID := strconv.FormatUint(uint64(session.Owner), 16)
	var replica struct {
		Previous State `json:"PREVIOUS_STATE"`
	}
	r := get("zk", "/zk/get?path="+path("INSTANCES", server, "CURRENTSTATES", sessionID, TableName(table)+realtimeSuffix))
	r.maxBytes = maxViewBytes
	err = c.readStream(ctx, r, func(d *jsontext.Decoder) error {
		return atKey(d, "mapFields", func() error {
			return atKey(d, segment, func() error { return json.UnmarshalDecode(d, &replica) })
		})
	})
	return err == nil && replica.Previous == "", err
}

type znodeStat struct {
	Created  int64 `json:"ctime"`
	Modified int64 `json:"mtime"`
	Owner    int64 `json:"ephemeralOwner"`
}

func (c *Client) znodeStat(ctx context.Context, path string) (stat znodeStat, err error) {
	err = c.readJSON(ctx, get("zk", "/zk/stat?path="+path), &stat)
	return stat, err
}
