package pinottest

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

func (c *Cluster) znode(r *http.Request) any {
	path := strings.Split(r.URL.Query().Get("path"), "/")
	t := c.tables[pinot.TableName(path[len(path)-1])]
	server := serverIndex(path[len(path)-1])
	switch {
	case server >= 0:
		return fmt.Appendf(nil, `{"simpleFields":{"shutdownInProgress":"%t"}}`, c.servers[server].restarting())
	case t == nil || len(path) < 4:
		return notFound
	case path[2] == "IDEALSTATES":
		pauseState := jsonText(map[string][]int{"indexOfInactiveTopics": t.pausedTopics})
		return fmt.Appendf(nil, `{"id":%s,"simpleFields":{"pauseState":%s},"mapFields":%s,"listFields":{}}`, jsonText(t.spec.Name), jsonText(pauseState), t.segments(false))
	}
	return t.currentStates(serverIndex(path[3]))
}

// currentStates has only the replicas that are OFFLINE or in ERROR. Helix forgets their previous state when the server's session ends.
func (t *Table) currentStates(server int) any {
	states := map[string]map[string]string{}
	for _, p := range t.partitions {
		if r := p.replica(server); r != nil && r.failed {
			states[t.segmentName(p, p.sequence)] = map[string]string{
				"CURRENT_STATE":  string(pinot.Error),
				"PREVIOUS_STATE": string(pinot.Offline),
				"END_TIME":       strconv.FormatInt(r.failedAt.Add(t.cluster.servers[server].skew).UnixMilli(), 10),
			}
		}
		if r := p.replica(server); r != nil && r.offline {
			state := map[string]string{"CURRENT_STATE": string(pinot.Offline)}
			if !r.newSession {
				state["PREVIOUS_STATE"] = string(pinot.Consuming)
			}
			states[t.segmentName(p, p.sequence)] = state
		}
	}
	return map[string]map[string]map[string]string{"mapFields": states}
}

// znodeStat knows a table's config and schema, and a server's live instance and its config. The times of those two count its sessions.
func (c *Cluster) znodeStat(r *http.Request) any {
	path := r.URL.Query().Get("path")
	name := path[strings.LastIndex(path, "/")+1:]
	i := serverIndex(name)
	switch t := c.tables[pinot.TableName(name)]; {
	case t != nil && strings.Contains(path, "/SCHEMAS/"):
		return map[string]int64{"ctime": t.config.created.UnixMilli(), "mtime": t.config.created.UnixMilli()}
	case t != nil:
		return map[string]int64{"ctime": t.config.created.UnixMilli(), "mtime": t.config.written.UnixMilli(), "version": int64(t.config.edits)}
	case i < 0:
		return notFound
	case strings.Contains(path, "/CONFIGS/"):
		return map[string]int{"mtime": c.servers[i].startedIn}
	case !c.servers[i].live():
		return notFound
	}
	return map[string]int{"ctime": c.servers[i].session, "ephemeralOwner": c.servers[i].session}
}

// segmentFolders takes it that no segment has been deleted.
func (c *Cluster) segmentFolders(*http.Request) any {
	stats := map[string]map[string]int{}
	for name, t := range c.tables {
		stats[pinot.TypedName(name)] = map[string]int{"cversion": t.segmentsMade, "numChildren": t.segmentsMade}
	}
	return stats
}

func serverIndex(name string) int {
	for i := range 2 {
		if Server(i) == name {
			return i
		}
	}
	return -1
}
