package pinot

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Tables lists the real-time tables of every database. With an error it may still return some,
// so that one database that cannot be read does not hide the rest.
func (c *Client) Tables(ctx context.Context) ([]string, error) {
	databases, err := c.databases(ctx)
	switch {
	case errors.Is(err, ErrDenied): // a principal may be confined to the default database
		err = nil
	case err != nil && !hasStatus(err, http.StatusNotFound): // a proxy that lacks this route may still have the next
		return nil, err
	}
	var tables []string
	var failures []error
	for _, database := range databases {
		names, err := c.tablesIn(ctx, database, RealtimeTable)
		tables = append(tables, names...)
		failures = append(failures, err)
	}
	slices.Sort(tables)
	return slices.Compact(tables), errors.Join(append(failures, err)...)
}

// databases always has the default one first, under an empty name.
func (c *Client) databases(ctx context.Context) ([]string, error) {
	var names []string
	err := c.readJSON(ctx, get("databases", "/databases"), &names)
	if errors.Is(err, ErrNoRoute) { // databases came in 1.2
		err = nil
	}
	others := slices.DeleteFunc(names, func(name string) bool { return name == "default" })
	return append([]string{""}, others...), err
}

func (c *Client) tablesIn(ctx context.Context, database string, kind TableType) ([]string, error) {
	var reply struct {
		Tables *[]string `json:"tables"`
	}
	r := get("tables", "/tables?type="+kind.parameter())
	r.database = database
	err := c.readJSON(ctx, r, &reply)
	switch {
	case hasStatus(err, http.StatusNotFound) || err == nil && reply.Tables == nil:
		return nil, errors.New("GET /tables gave no list of tables: this is not a Pinot controller. " +
			"Is it a broker's port (8099) in place of the controller's (9000), or a wrong path?")
	case err != nil:
		return nil, err
	}
	var names []string
	for _, name := range *reply.Tables {
		names = append(names, unbroken(TableName(strings.TrimSuffix(name, "_"+string(kind)))))
	}
	return names, nil
}

// Servers lists the servers that have joined the cluster, live or not, in order.
func (c *Client) Servers(ctx context.Context) ([]string, error) {
	var reply struct {
		Instances []string `json:"instances"`
	}
	err := c.readJSON(ctx, get("instances", "/instances"), &reply)
	slices.Sort(reply.Instances)
	return slices.DeleteFunc(reply.Instances, isOtherThanServer), err
}

// LiveInstances lists the instances that are connected to ZooKeeper.
func (c *Client) LiveInstances(ctx context.Context) ([]string, error) {
	var reply struct {
		Instances []string `json:"instances"`
	}
	err := c.readJSON(ctx, get("live_instances", "/liveinstances"), &reply)
	if !errors.Is(err, ErrNoRoute) {
		return reply.Instances, err
	}
	// The route came in 1.2.
	path, err := c.znode(ctx, "LIVEINSTANCES")
	if err != nil {
		return nil, err
	}
	err = c.readJSON(ctx, get("zk", "/zk/ls?path="+path), &reply.Instances)
	return reply.Instances, err
}

func (c *Client) znode(ctx context.Context, path ...string) (string, error) {
	var reply struct {
		ClusterName string `json:"clusterName"`
	}
	if err := c.readJSON(ctx, get("cluster_info", "/cluster/info"), &reply); err != nil {
		return "", err
	}
	return url.QueryEscape(fmt.Sprintf("/%s/%s", reply.ClusterName, strings.Join(path, "/"))), nil
}

// Restarting reports whether a server has said that it is shutting down, and has not yet finished starting again.
func (c *Client) Restarting(ctx context.Context, server string) (bool, error) {
	var reply struct {
		ShutdownInProgress *bool `json:"shutdownInProgress"`
	}
	if err := c.readJSON(ctx, get("instance", "/instances/"+url.PathEscape(server)), &reply); err != nil {
		return false, err
	}
	if reply.ShutdownInProgress != nil {
		return *reply.ShutdownInProgress, nil
	}
	restarting, err := c.restartingByZooKeeper(ctx, server)
	if errors.Is(err, ErrDenied) { // the /zk routes are optional
		return false, nil
	}
	return restarting, err
}

// Before 1.5 only the server's own config in ZooKeeper has the flag.
func (c *Client) restartingByZooKeeper(ctx context.Context, server string) (bool, error) {
	path, err := c.znode(ctx, "CONFIGS", "PARTICIPANT", server)
	if err != nil {
		return false, err
	}
	var reply struct {
		Fields struct {
			ShutdownInProgress string `json:"shutdownInProgress"`
		} `json:"simpleFields"`
	}
	err = c.readJSON(ctx, get("zk", "/zk/get?path="+path), &reply)
	return reply.Fields.ShutdownInProgress == "true", err
}
