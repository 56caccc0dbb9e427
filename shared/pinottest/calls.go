package pinottest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

var accepted = []byte(`{"status": "accepted"}`)

func (t *Table) pauseCall(r *http.Request) any {
	if !t.disabled {
		t.pause(pinot.ReasonAdministrative, cmp.Or(r.URL.Query().Get("comment"), "Table is paused."))
	}
	return t.pauseReply(r)
}

func (t *Table) resumeCall(r *http.Request) any {
	if !t.disabled {
		t.resume(r.URL.Query().Get("consumeFrom") == "smallest")
	}
	return t.pauseReply(r)
}

func (t *Table) forceCommitCall(r *http.Request) any {
	wanted := r.URL.Query().Get("segments")
	for _, p := range t.partitions {
		if name := t.segmentName(p, p.sequence); slices.Contains(strings.Split(wanted, ","), name) || wanted == "" || t.cluster.Old {
			t.force(p)
			t.forceCommitted = append(t.forceCommitted, name)
		}
	}
	return accepted
}

// A reset of a replica that is OFFLINE, or that the server does not host, is answered 200 and does nothing.
func (t *Table) resetCall(r *http.Request) any {
	p, sequence := t.findSegment(r.PathValue("segment"))
	if p == nil {
		return notFound
	}
	for server, replica := range p.replicas {
		switch {
		case Server(server) != r.URL.Query().Get("targetInstance"):
		case !t.cluster.servers[server].live():
			return failure{http.StatusInternalServerError, Server(server) + " is not alive"}
		case p.wedged[server]:
		case sequence < p.sequence:
			if t.quiet && t.oldSegmentError[server] {
				p.unloaded = append(p.unloaded, sequence)
			}
			t.oldSegmentError[server] = false
			t.loadAgain(p, sequence, server)
		default:
			before := replica.consumer
			replica.failed, replica.consumer = false, nil
			p.forced = p.forced && replica.offline
			p.noteDropped(server, before)
		}
	}
	return accepted
}

func (t *Table) reloadCall(r *http.Request) any {
	p, sequence := t.findSegment(r.PathValue("segment"))
	if p == nil {
		return notFound
	}
	if !t.deepStoreBroken {
		delete(p.ownCopies, sequence)
	}
	return accepted
}

// stoppedConsumingCall takes a replica of a consuming segment OFFLINE.
func (c *Cluster) stoppedConsumingCall(r *http.Request) any {
	c.changes = append(c.changes, r.Method+" "+r.URL.RequestURI())
	segment, server := r.URL.Query().Get("name"), serverIndex(r.URL.Query().Get("instance"))
	table, _, _ := strings.Cut(segment, "__")
	if t := c.tables[table]; t != nil {
		t.advance()
		if p, sequence := t.findSegment(segment); p != nil && sequence == p.sequence && !p.sealed && p.replica(server) != nil {
			before := p.replica(server).consumer
			*p.replica(server) = replica{offline: true, failed: p.replica(server).failed, clings: p.wedged[server] && before != nil}
			p.noteDropped(server, before)
			return []byte(`{"status": "PROCESSED"}`)
		}
	}
	return []byte(`{"status": "FAILED"}`)
}

func (t *Table) validationCall(r *http.Request) any {
	var options struct{ RunSegmentLevelValidation string }
	if r.Method == http.MethodPost && json.NewDecoder(r.Body).Decode(&options) != nil {
		return failure{http.StatusBadRequest, "the body is not JSON"}
	}
	t.validate(false, false)
	if options.RunSegmentLevelValidation == "true" && !t.deepStoreBroken {
		for _, p := range t.partitions {
			if t.quiet && p.uploadStuck >= 0 {
				p.unloaded = append(p.unloaded, p.uploadStuck)
			}
			p.uploadStuck = -1
		}
	}
	return accepted
}
