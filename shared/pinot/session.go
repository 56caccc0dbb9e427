package pinot

import (
	"context"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// RestartedSince reports whether a server has started afresh since it last consumed a segment that is now OFFLINE on it.
// It needs the /zk routes.
//
// Helix keeps each replica's previous state for one ZooKeeper session. A session can also end with no restart, but only
// a start makes the server write its instance config once it has joined.
func (c *Client) RestartedSince(ctx context.Context, table, segment, server string) (bool, error) {
	session, err := c.sessionOf(ctx, server)
	if err != nil {
		return false, err
	}
	started, err := c.startedIn(ctx, session)
	if err != nil || !started {
		return false, err
	}
	state, err := c.currentState(ctx, session, table, segment)
	return err == nil && state.Previous == "", err
}

func (c *Client) startedIn(ctx context.Context, session zkSession) (bool, error) {
	config, err := c.znodeStat(ctx, session.path("CONFIGS", "PARTICIPANT", session.server))
	return config.Modified >= session.Created, err
}

// A Session is a live server's connection to ZooKeeper.
type Session struct {
	ID string
	// Started means that the server's process began in this session, and has not only connected again.
	Started bool
}

// SessionOf needs the /zk routes. The error is ErrNotFound if the server is not live.
func (c *Client) SessionOf(ctx context.Context, server string) (Session, error) {
	session, err := c.sessionOf(ctx, server)
	if err != nil {
		return Session{}, err
	}
	started, err := c.startedIn(ctx, session)
	return Session{ID: session.id(), Started: started}, err
}

// FailedAt returns when a replica went into ERROR, by its server's clock, or zero if it is not in ERROR. It needs the /zk routes.
func (c *Client) FailedAt(ctx context.Context, table, segment, server string) (time.Time, error) {
	session, err := c.sessionOf(ctx, server)
	if err != nil {
		return time.Time{}, err
	}
	state, err := c.currentState(ctx, session, table, segment)
	if err != nil || state.Current != Error || state.Entered <= 0 {
		return time.Time{}, err
	}
	return time.UnixMilli(state.Entered), nil
}

// A zkSession is a server's present session with ZooKeeper.
type zkSession struct {
	znodeStat
	root, server string
}

func (s zkSession) id() string { return strconv.FormatUint(uint64(s.Owner), 16) }

func (s zkSession) path(parts ...string) string {
	return s.root + url.QueryEscape(strings.Join(parts, "/"))
}

func (c *Client) sessionOf(ctx context.Context, server string) (session zkSession, err error) {
	session.server = server
	if session.root, err = c.znode(ctx); err != nil {
		return session, err
	}
	session.znodeStat, err = c.znodeStat(ctx, session.path("LIVEINSTANCES", server))
	return session, err
}

type currentState struct {
	Current  State `json:"CURRENT_STATE"`
	Previous State `json:"PREVIOUS_STATE"`
	Entered  int64 `json:"END_TIME,string"`
}

func (c *Client) currentState(ctx context.Context, session zkSession, table, segment string) (state currentState, err error) {
	r := get("zk", "/zk/get?path="+session.path("INSTANCES", session.server, "CURRENTSTATES", session.id(), TableName(table)+realtimeSuffix))
	r.maxBytes = maxViewBytes
	err = c.readStream(ctx, r, func(d *jsontext.Decoder) error {
		return atKey(d, "mapFields", func() error {
			return atKey(d, segment, func() error { return json.UnmarshalDecode(d, &state) })
		})
	})
	return state, err
}

type znodeStat struct {
	Created  int64 `json:"ctime"`
	Modified int64 `json:"mtime"`
	Owner    int64 `json:"ephemeralOwner"`
	Version  int   `json:"version"`
}

func (c *Client) znodeStat(ctx context.Context, path string) (stat znodeStat, err error) {
	err = c.readJSON(ctx, get("zk", "/zk/stat?path="+path), &stat)
	return stat, err
}
