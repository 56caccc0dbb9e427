package pinottest

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A failure is a reply other than 200.
type failure struct {
	Code  int    `json:"code"`
	Error string `json:"error"`
}

func (c *Cluster) routes() *http.ServeMux {
	mux := http.NewServeMux()
	route := func(pattern string, reply func(*http.Request) any) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			c.mu.Lock()
			body := reply(r)
			c.mu.Unlock()
			w.Header().Set("Content-Type", "application/json")
			if f, failed := body.(failure); failed {
				if f == notFound {
					body = wordNotFound(r)
				}
				w.WriteHeader(f.Code)
			}
			if text, ready := body.([]byte); ready {
				_, _ = w.Write(text)
			} else {
				_ = json.NewEncoder(w).Encode(body)
			}
		})
	}
	onTable := func(missing any, reply func(*Table, *http.Request) any) func(*http.Request) any {
		return func(r *http.Request) any {
			t := c.tables[pinot.TableName(r.PathValue("table")+r.URL.Query().Get("tableName"))]
			if t == nil {
				return missing
			}
			t.advance()
			return reply(t, r)
		}
	}
	read := func(path string, reply func(*Table, *http.Request) any) { route("GET "+path, onTable(notFound, reply)) }
	change := func(pattern string, reply func(*Table, *http.Request) any) {
		route(pattern, func(r *http.Request) any {
			if c.Old && r.Pattern == "POST /periodictask/run" {
				return failure{http.StatusMethodNotAllowed, "HTTP 405 Method Not Allowed"}
			}
			c.changes = append(c.changes, r.Method+" "+r.URL.RequestURI())
			return onTable(notFound, reply)(r)
		})
	}

	route("/", func(*http.Request) any { return noRoute })
	route("GET /databases", c.databases)
	route("GET /tables", c.tableList)
	route("GET /liveinstances", c.liveInstances)
	route("GET /instances", c.instances)
	route("GET /instances/{name}", c.instance)
	route("GET /appconfigs", c.appConfigs)
	route("GET /cluster/info", func(*http.Request) any { return map[string]string{"clusterName": "sim"} })
	route("GET /cluster/configs", c.clusterConfigs)
	route("GET /version", c.version)
	route("GET /zk/ls", func(*http.Request) any { return c.liveServers() })
	route("GET /zk/lsl", c.segmentFolders)
	route("GET /zk/get", c.znode)
	route("GET /zk/stat", c.znodeStat)
	route("GET /segmentStoppedConsuming", c.stoppedConsumingCall)
	route("POST /sql", c.query)
	route("GET /tables/{table}/consumingSegmentsInfo", onTable(failure{http.StatusInternalServerError, "Ideal state does not exist"}, (*Table).consumersReply))
	read("/tables/{table}", (*Table).configReply)
	read("/tables/{table}/schema", (*Table).schemaReply)
	read("/tables/{table}/state", (*Table).stateReply)
	read("/tables/{table}/pauseStatus", (*Table).pauseReply)
	read("/tables/{table}/idealstate", func(t *Table, _ *http.Request) any { return t.view(false) })
	read("/tables/{table}/externalview", func(t *Table, _ *http.Request) any { return t.view(true) })
	read("/tables/{table}/pauselessDebugInfo", (*Table).pauselessReply)
	read("/segments/{table}/{segment}/metadata", (*Table).metadataReply)
	read("/debug/segments/{table}/{segment}", func(t *Table, r *http.Request) any {
		if c.Old {
			return noRoute
		}
		return t.segmentDebugReply(r)
	})
	read("/segments/{table}/zkmetadata", (*Table).allMetadataReply)
	read("/tables/{table}/badLLCSegmentsPerPartition", (*Table).failedSegmentsReply)
	read("/table/{table}/jobs", (*Table).jobsReply)
	route("GET /tables/{table}/pauseTopicConsumption", func(*http.Request) any {
		if c.Old || c.Before15 {
			return noRoute
		}
		return failure{http.StatusMethodNotAllowed, "HTTP 405 Method Not Allowed"}
	})
	change("PUT /tables/{table}", (*Table).updateConfigCall)
	change("POST /tables/{table}/pauseConsumption", (*Table).pauseCall)
	change("POST /tables/{table}/resumeConsumption", (*Table).resumeCall)
	change("POST /tables/{table}/forceCommit", (*Table).forceCommitCall)
	change("POST /segments/{table}/{segment}/reset", (*Table).resetCall)
	change("POST /segments/{table}/{segment}/reload", (*Table).reloadCall)
	change("POST /segments/{table}/uploadFromServerToDeepstore", (*Table).uploadCall)
	change("POST /periodictask/run", (*Table).validationCall)
	change("GET /periodictask/run", (*Table).validationCall)
	return mux
}

func databaseOf(table string) string {
	if database, _, ok := strings.Cut(table, "."); ok {
		return database
	}
	return "default"
}

func (c *Cluster) databases(*http.Request) any {
	if c.Old {
		return noRoute
	}
	names := []string{"default"}
	for name := range c.tables {
		names = append(names, databaseOf(name))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *Cluster) tableList(r *http.Request) any {
	names := []string{}
	if strings.EqualFold(r.URL.Query().Get("type"), string(pinot.OfflineTable)) {
		return map[string][]string{"tables": names}
	}
	for name := range c.tables {
		if database := r.Header.Get("database"); databaseOf(name) == database || database == "" && !strings.Contains(name, ".") {
			names = append(names, name+"_REALTIME")
		}
	}
	return map[string][]string{"tables": names}
}

func (c *Cluster) liveServers() []string {
	names := []string{}
	for i, s := range c.servers {
		if s.live() {
			names = append(names, Server(i))
		}
	}
	return names
}

func (c *Cluster) liveInstances(*http.Request) any {
	if c.Old {
		return noRoute
	}
	return map[string][]string{"instances": c.liveServers()}
}

func (c *Cluster) instances(*http.Request) any {
	names := []string{"Controller_pinot_9000", "Broker_pinot_8099"}
	for i := range c.servers {
		names = append(names, Server(i))
	}
	return map[string][]string{"instances": names}
}

type instanceJSON struct {
	Enabled            bool   `json:"enabled"`
	Host               string `json:"hostName"`
	AdminPort          int    `json:"adminPort"`
	ShutdownInProgress *bool  `json:"shutdownInProgress,omitempty"`
}

func (c *Cluster) instance(r *http.Request) any {
	i := serverIndex(r.PathValue("name"))
	if i < 0 {
		return notFound
	}
	reply := instanceJSON{Enabled: true}
	reply.Host, reply.AdminPort = adminAddress(i, r)
	if !c.Old && !c.Before15 {
		reply.ShutdownInProgress = new(c.servers[i].restarting())
	}
	return reply
}

func jsonText(value any) string {
	text, _ := json.Marshal(value) // only plain values come here
	return string(text)
}
