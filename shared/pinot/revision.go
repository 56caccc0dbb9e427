package pinot

import (
	"context"
	"net/url"
	"time"
)

// A Revision says how often, and when last, a table's config or its schema was written. Pinot keeps no earlier text.
type Revision struct {
	// Edits counts the writes after the first.
	Edits int
	// Created and Written are by ZooKeeper's clock.
	Created, Written time.Time
}

// Revisions are those of a table's config and of its schema.
type Revisions [2]Revision

// Revisions needs the /zk routes.
func (c *Client) Revisions(ctx context.Context, table, schema string) (Revisions, error) {
	store, err := c.znode(ctx, "PROPERTYSTORE")
	if err != nil {
		return Revisions{}, err
	}
	var revisions Revisions
	for i, path := range []string{configPath(table), "/SCHEMAS/" + schema} {
		if revisions[i], err = c.revisionAt(ctx, store, path); err != nil {
			return Revisions{}, err
		}
	}
	return revisions, nil
}

// ConfigRevision is that of the config alone. It needs the /zk routes.
func (c *Client) ConfigRevision(ctx context.Context, table string) (Revision, error) {
	store, err := c.znode(ctx, "PROPERTYSTORE")
	if err != nil {
		return Revision{}, err
	}
	return c.revisionAt(ctx, store, configPath(table))
}

func configPath(table string) string { return "/CONFIGS/TABLE/" + TableName(table) + realtimeSuffix }

func (c *Client) revisionAt(ctx context.Context, store, path string) (Revision, error) {
	stat, err := c.znodeStat(ctx, store+url.QueryEscape(path))
	return Revision{Edits: stat.Version, Created: time.UnixMilli(stat.Created), Written: time.UnixMilli(stat.Modified)}, err
}
