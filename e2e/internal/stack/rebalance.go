package stack

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// StartSpareServer starts a server that is not among Servers. It gets no table until it joins a tenant.
func (c *Cluster) StartSpareServer(ctx context.Context) (*Server, error) {
	// A server that starts with no tag joins the default tenant.
	port := freePort()
	instance := fmt.Sprintf(`{"host": %q, "port": %d, "type": "SERVER", "tags": ["spare_REALTIME"]}`, loopback, port)
	if _, err := Call(ctx, http.MethodPost, c.ControllerURL+"/instances", instance, "Authorization", adminLogin); err != nil {
		return nil, err
	}
	s, err := c.launchServer(ctx, fmt.Sprint("spare-", port), port)
	if err != nil {
		return nil, err
	}
	return s, s.AwaitReady(ctx)
}

// JoinTenant adds a server to those of a tenant's real-time tables. It stays in its other tenants.
func (c *Cluster) JoinTenant(ctx context.Context, tenant string, s *Server) error {
	return c.setTag(ctx, s, tenant+"_REALTIME", true)
}

// LeaveTenant takes it out again. Its segments stay on it until a rebalance.
func (c *Cluster) LeaveTenant(ctx context.Context, tenant string, s *Server) error {
	return c.setTag(ctx, s, tenant+"_REALTIME", false)
}

func (c *Cluster) setTag(ctx context.Context, s *Server, tag string, on bool) error {
	path := "/instances/" + s.Instance
	instance, err := askController[struct{ Tags []string }](ctx, c, http.MethodGet, path)
	if err != nil {
		return err
	}
	tags := slices.DeleteFunc(instance.Tags, func(have string) bool { return have == tag })
	if on {
		tags = append(tags, tag)
	}
	_, err = askController[struct{}](ctx, c, http.MethodPut, path+"/updateTags?tags="+url.QueryEscape(strings.Join(tags, ",")))
	return err
}

// Rebalance starts to move the table to the servers of its tenant, with no downtime. Only the views show the end for sure.
// The consuming segments move too, as Pinot demands of an upsert table.
func (t *Table) Rebalance(ctx context.Context) error {
	const options = "type=REALTIME&dryRun=false&reassignInstances=true&includeConsuming=true&downtime=false&minAvailableReplicas=1"
	job, err := askController[struct{ Status, Description string }](ctx, t.cluster, http.MethodPost, "/tables/"+t.Name+"/rebalance?"+options)
	if err != nil {
		return err
	}
	if job.Status != "IN_PROGRESS" && job.Status != "DONE" {
		return fmt.Errorf("the rebalance of %s is %s: %s", t.Name, job.Status, job.Description)
	}
	return nil
}

// On counts the segments that a server has in that state.
func (v View) On(s *Server, state string) int {
	n := 0
	for _, replicas := range v {
		if replicas[s.Instance] == state {
			n++
		}
	}
	return n
}
