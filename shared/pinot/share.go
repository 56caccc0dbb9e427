package pinot

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A TableType tells the two halves of a hybrid table apart.
type TableType string

// The types of table.
const (
	RealtimeTable TableType = "REALTIME"
	OfflineTable  TableType = "OFFLINE"
)

func (t TableType) parameter() string { return strings.ToLower(string(t)) }

// A TypedTable is a table of either type.
type TypedTable struct {
	Name string    `json:"name"`
	Type TableType `json:"type"`
}

// String is the name, with the type only where it is not real-time.
func (t TypedTable) String() string {
	if t.Type == RealtimeTable {
		return t.Name
	}
	return t.Name + "_" + string(t.Type)
}

// Compare orders tables by name, and then by type.
func (t TypedTable) Compare(other TypedTable) int {
	return cmp.Or(cmp.Compare(t.Name, other.Name), cmp.Compare(t.Type, other.Type))
}

// AllTables lists the tables of both types in every database. Unlike Tables, it fails if any could be missing.
func (c *Client) AllTables(ctx context.Context) ([]TypedTable, error) {
	databases, err := c.databases(ctx)
	if err != nil {
		return nil, err
	}
	var tables []TypedTable
	for _, kind := range []TableType{RealtimeTable, OfflineTable} {
		for _, database := range databases {
			names, err := c.tablesIn(ctx, database, kind)
			if err != nil {
				return nil, err
			}
			for _, name := range names {
				tables = append(tables, TypedTable{name, kind})
			}
		}
	}
	return tables, nil
}

// NoPartition stands for the partition of a segment that did not come from a stream.
const NoPartition = -1

// A Share is one server's part in a table.
type Share struct {
	// Servers are all that the ideal state gives a segment, in order.
	Servers []string
	// Sole has, by partition, one of the segments that the server serves and no other does.
	Sole map[int]string
	// Unloaded counts the segments that the server should serve and does not.
	// Unserved counts those of them that another server should serve, and none does.
	Unloaded, Unserved int
}

func (s State) serves() bool { return s == Online || s == Consuming }

func (s Segment) serving() int { return s.Count(Online) + s.Count(Consuming) }

// ShareOf reads both views of a table, and grows with its history. The error is ErrNotFound if there is no such table.
func (c *Client) ShareOf(ctx context.Context, table TypedTable, server string) (Share, error) {
	servers := map[string]bool{}
	assigned := map[string]bool{}
	unserved := map[string]bool{}
	err := c.eachPlacement(ctx, table, "ideal_state", "/idealstate", func(segment Segment) {
		for name := range segment.Replicas {
			servers[name] = true
		}
		if !segment.Replicas[server].serves() {
			return
		}
		assigned[segment.Name] = true
		if segment.serving() > 1 {
			unserved[segment.Name] = true
		}
	})
	share := Share{Servers: slices.Sorted(maps.Keys(servers)), Sole: map[int]string{}}
	if err != nil || len(assigned) == 0 {
		return share, err
	}
	loaded := map[string]bool{}
	err = c.eachPlacement(ctx, table, "external_view", "/externalview", func(segment Segment) {
		serving := segment.serving()
		if !assigned[segment.Name] || serving == 0 {
			return
		}
		delete(unserved, segment.Name)
		if !segment.Replicas[server].serves() {
			return
		}
		loaded[segment.Name] = true
		if serving == 1 {
			share.Sole[table.partitionOf(segment.Name)] = segment.Name
		}
	})
	if errors.Is(err, ErrNotFound) { // no server has taken the table up yet
		err = nil
	}
	share.Unloaded = len(assigned) - len(loaded)
	share.Unserved = len(unserved)
	return share, err
}

func (t TypedTable) partitionOf(segment string) int {
	partition, _, fromStream := parseSegmentName(segment)
	if !fromStream || t.Type != RealtimeTable {
		return NoPartition
	}
	return partition
}

func (c *Client) eachPlacement(ctx context.Context, table TypedTable, route, path string, visit func(Segment)) error {
	r := get(route, tablePath(table.Name, path+"?tableType="+table.Type.parameter()))
	r.maxBytes = maxViewBytes
	return c.readStream(ctx, r, func(d *jsontext.Decoder) error {
		return eachSegmentOf(d, table.Type, func(name string, replicas []byte) error {
			segment, err := rawSegment{name: name, replicas: replicas}.decode()
			visit(segment)
			return err
		})
	})
}

// TakesQueries reports whether brokers may send a live server their queries. A person can turn that off.
func (c *Client) TakesQueries(ctx context.Context, server string) (bool, error) {
	var reply struct {
		Enabled         bool   `json:"enabled"`
		QueriesDisabled string `json:"queriesDisabled"`
	}
	err := c.readJSON(ctx, get("instance", "/instances/"+url.PathEscape(server)), &reply)
	return reply.Enabled && reply.QueriesDisabled != "true", err
}
