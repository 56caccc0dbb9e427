package pinottest

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

func (t *Table) streamSettings() []map[string]string {
	if t.streams != nil {
		return t.streams
	}
	kind := t.spec.StreamType
	var streams []map[string]string
	for i := range t.spec.Topics {
		settings := map[string]string{"streamType": kind, "sasl.jaas.config": "password=stream-secret"}
		own := func(key, value string) { settings["stream."+kind+"."+key] = value }
		own("topic.name", t.topicName(i))
		own("broker.list", "kafka.test:9092")
		if !t.spec.FromLargest {
			own("consumer.prop.auto.offset.reset", "smallest")
		}
		if t.spec.ReadCommitted {
			own("isolation.level", "read_committed")
		}
		if t.spec.Subset != nil {
			own("partition.ids", strings.Trim(jsonText(t.spec.Subset), "[]"))
		}
		streams = append(streams, settings)
	}
	return streams
}

func (t *Table) stateReply(*http.Request) any {
	if t.disabled {
		return []byte(`{"state": "disabled"}`)
	}
	return []byte(`{"state": "enabled"}`)
}

func (t *Table) pauseReply(*http.Request) any {
	if t.disabled {
		return failure{http.StatusBadRequest, "Table " + t.spec.Name + "_REALTIME is disabled!"}
	}
	reply := struct {
		PauseFlag bool     `json:"pauseFlag"`
		Consuming []string `json:"consumingSegments"`
		Reason    string   `json:"reasonCode,omitempty"`
		Comment   string   `json:"comment,omitempty"`
		Topics    []int    `json:"indexOfInactiveTopics,omitempty"`
	}{PauseFlag: t.paused, Consuming: []string{}}
	if t.cluster.is16 {
		reply.Topics = t.pausedTopics
	}
	for _, p := range t.partitions {
		if p.consuming() {
			reply.Consuming = append(reply.Consuming, t.segmentName(p, p.sequence))
		}
	}
	if !t.cluster.Old {
		if reply.Reason, reply.Comment = pinot.ReasonAdministrative, t.pauseComment; t.paused {
			reply.Reason = t.pauseReason
		}
	}
	return reply
}

// answers is false for a server that cannot get its stream's end offset, as it then reports nothing.
func (t *Table) answers(server int) bool {
	c := t.cluster
	if (c.Before15 && t.builds(server)) || (c.LosesReply != nil && c.LosesReply()) {
		return false
	}
	return c.servers[server].state == Up && (c.Old || !c.streamCut && t.spec.StreamType == "kafka")
}

// builds reports whether a server has closed a consumer's connection for a build. Tables that need their rows in order keep it open.
func (t *Table) builds(server int) bool {
	inOrder := t.spec.Dedup || t.spec.Upsert == "PARTIAL"
	return !inOrder && slices.ContainsFunc(t.partitions, func(p *partition) bool {
		r := p.replica(server)
		return r != nil && r.consumer != nil && r.consumer.building
	})
}

// The two large replies are written by hand, so that a benchmark's time is not spent here.
func (t *Table) consumersReply(r *http.Request) any {
	if isForServer := strings.HasSuffix(r.PathValue("table"), "_REALTIME"); isForServer {
		return t.ownConsumersReply(askedServer(r))
	}
	var b bytes.Buffer
	b.WriteString("{")
	answers := [...]bool{t.answers(0), t.answers(1)}
	if !t.cluster.Old {
		failing := 0
		for server := range t.cluster.servers {
			if !answers[server] {
				failing++
			}
		}
		fmt.Fprintf(&b, `"serversFailingToRespond":%d,"serversUnparsableRespond":0,`, failing)
	}
	b.WriteString(`"_segmentToConsumingInfoMap":{`)
	for _, p := range t.partitions {
		if !p.consuming() {
			continue
		}
		fmt.Fprintf(&b, `%s:[`, jsonText(t.segmentName(p, p.sequence)))
		for server, r := range p.replicas {
			if r.consumer != nil && answers[server] && !t.disabled {
				t.writeConsumer(&b, p, r.consumer, `"serverName":"`+Server(server)+`"`, relayedOffsets)
			}
		}
		closeList(&b, "],")
	}
	closeList(&b, "}}")
	return b.Bytes()
}

func (t *Table) ownConsumersReply(server int) any {
	if !t.answers(server) {
		return failure{http.StatusInternalServerError, "Caught exception when getting consumer info for table"}
	}
	b := bytes.NewBufferString("[")
	for _, p := range t.partitions {
		if r := p.replica(server); p.consuming() && r != nil && r.consumer != nil {
			t.writeConsumer(b, p, r.consumer, `"segmentName":`+jsonText(t.segmentName(p, p.sequence)), ownOffsets)
		}
	}
	closeList(b, "]")
	return b.Bytes()
}

// A server and the controller give the same offsets under different names.
const (
	ownOffsets = `,"partitionOffsetInfo":{"currentOffsets":{"%[1]d":"%[2]d"},"latestUpstreamOffsets":{"%[1]d":"%[3]d"},` +
		`"recordsLag":{"%[1]d":"%[4]d"},"availabilityLagMs":{"%[1]d":%[5]q}}`
	relayedOffsets = `,"partitionOffsetInfo":{"currentOffsetsMap":{"%[1]d":"%[2]d"},"latestUpstreamOffsetMap":{"%[1]d":"%[3]d"},` +
		`"recordsLagMap":{"%[1]d":"%[4]d"},"availabilityLagMsMap":{"%[1]d":%[5]q}}`
)

func closeList(b *bytes.Buffer, closing string) {
	b.Truncate(len(bytes.TrimSuffix(b.Bytes(), []byte(","))))
	b.WriteString(closing)
}

func (t *Table) writeConsumer(b *bytes.Buffer, p *partition, c *consumer, name, offsets string) {
	state, lastRow, age := "CONSUMING", int64(-1), "UNKNOWN"
	if c.dead {
		state = "NOT_CONSUMING"
	}
	if t.cluster.Old {
		lastRow = 0
	} else if !c.lastRow.IsZero() {
		lastRow, age = c.lastRow.UnixMilli(), strconv.FormatInt(c.lastRowAge.Milliseconds(), 10)
	}
	fmt.Fprintf(b, `{%s,"consumerState":%q,"lastConsumedTimestamp":%d,"partitionToOffsetMap":{"%d":"%d"}`, name, state, lastRow, p.id, c.offset)
	if !t.cluster.Old {
		fmt.Fprintf(b, offsets, p.id, c.offset, p.log.end, p.log.end-c.offset, age)
	}
	b.WriteString("},")
}

func (t *Table) view(external bool) []byte {
	return slices.Concat([]byte(`{"OFFLINE":null,"REALTIME":`), t.segments(external), []byte("}"))
}

func (t *Table) segments(external bool) []byte {
	var b bytes.Buffer
	b.WriteString("{")
	servers := [...]string{`"` + Server(0) + `":"`, `"` + Server(1) + `":"`}
	for _, p := range t.partitions {
		for sequence := range p.sequence + 1 {
			if p.deleted[sequence] {
				continue
			}
			b.WriteString(jsonText(t.segmentName(p, sequence)) + ":{")
			for server, key := range servers {
				if state := t.stateOf(p, sequence, server, external); state != "" {
					b.WriteString(key + string(state) + `",`)
				}
			}
			closeList(&b, "},")
		}
	}
	if t.hasUpload {
		b.WriteString(`"uploaded":{` + servers[0] + `ONLINE"},`)
	}
	closeList(&b, "}")
	return b.Bytes()
}

func (t *Table) stateOf(p *partition, sequence, server int, external bool) pinot.State {
	r, state := p.replica(server), t.cluster.servers[server].state
	switch {
	case r == nil, external && state != Up && state != Hung, server == 0 && p.copies[sequence].moved:
		return ""
	case external && t.oldSegmentError[server] && p.id == 0 && sequence == 0, external && p.copies[sequence].failed[server]:
		return pinot.Error
	case external && server == 0 && p.copies[sequence].unloaded:
		return pinot.Offline
	case p.older[sequence].abandoned, external && slices.Contains(p.unloaded, sequence):
		return pinot.Offline
	case sequence < p.sequence || p.sealed:
		return pinot.Online
	case external && r.clings:
		return pinot.Consuming
	case external && r.failed:
		return pinot.Error
	case r.offline:
		return pinot.Offline
	case external && r.unassigned:
		return pinot.Offline
	case external && r.consumer == nil:
		return ""
	}
	return pinot.Consuming
}

func (t *Table) findSegment(name string) (*partition, int) {
	var id, sequence int
	_, _ = fmt.Sscanf(strings.TrimPrefix(name, t.spec.Name), "__%d__%d__", &id, &sequence) // the name is compared below
	for _, p := range t.partitions {
		if p.id == id && sequence <= p.sequence && !p.deleted[sequence] && t.segmentName(p, sequence) == name {
			return p, sequence
		}
	}
	return nil, 0
}

func (p *partition) olderSegment(sequence int) (status pinot.SegmentStatus, start, end int64) {
	older := p.older[sequence] // those of the table's History hold nothing
	switch {
	case sequence == p.uploadStuck:
		return pinot.Committing, older.start, older.end
	case older.abandoned:
		return pinot.InProgress, older.start, 0
	}
	return pinot.Done, older.start, older.end
}

func (t *Table) metadataReply(r *http.Request) any {
	p, sequence := t.findSegment(r.PathValue("segment"))
	if p == nil {
		return notFound
	}
	return t.metadata(p, sequence)
}

func (t *Table) allMetadataReply(*http.Request) any {
	if t.cluster.Old {
		return failure{http.StatusNotFound, "Segment zkmetadata or table " + t.spec.Name + " not found in /data/" + t.spec.Name + "/zkmetadata"}
	}
	reply := map[string]map[string]string{}
	for _, p := range t.partitions {
		for sequence := range p.sequence + 1 {
			if !p.deleted[sequence] {
				reply[t.segmentName(p, sequence)] = t.metadata(p, sequence)
			}
		}
	}
	return reply
}

func (t *Table) metadata(p *partition, sequence int) map[string]string {
	status, start, end := p.status, p.start, p.end
	created := p.created
	if sequence < p.sequence {
		status, start, end = p.olderSegment(sequence)
		created = cmp.Or(p.older[sequence].created, created)
	}
	reply := map[string]string{
		"segment.realtime.status":      string(status),
		"segment.realtime.startOffset": strconv.FormatInt(start, 10),
		"segment.creation.time":        strconv.FormatInt(created.UnixMilli(), 10),
		"segment.flush.threshold.size": strconv.FormatInt(t.spec.FlushRows, 10),
	}
	if status != pinot.InProgress {
		reply["segment.realtime.endOffset"] = strconv.FormatInt(end, 10)
		reply["segment.total.docs"] = strconv.FormatInt(t.rowsIn(p.committed[sequence]), 10)
	}
	p.copies[sequence].addTo(reply)
	if c := t.copyOf(p.committed[sequence], 0, time.Time{}); c.Rows > 0 && status == pinot.Done {
		reply["segment.start.time"] = strconv.FormatInt(c.Oldest.UnixMilli(), 10)
		reply["segment.end.time"] = strconv.FormatInt(c.Newest.UnixMilli(), 10)
		reply["segment.time.unit"] = "MILLISECONDS"
	}
	if rows, isRewritten := p.rewritten[sequence]; isRewritten {
		reply["segment.realtime.status"] = string(pinot.Uploaded)
		reply["segment.total.docs"] = strconv.FormatInt(rows, 10)
	}
	return reply
}

// segmentDebugReply has each consumer's latest error. That of a dead thread hides an earlier jump.
func (t *Table) segmentDebugReply(r *http.Request) any {
	p, sequence := t.findSegment(r.PathValue("segment"))
	if p == nil || t.cluster.Old {
		return notFound
	}
	var servers []string
	for server, replica := range p.replicas {
		c := replica.consumer
		if sequence == p.sequence && c != nil && c.dead && !t.cluster.Before15 {
			trace := cmp.Or(c.trace, diskFull)
			servers = append(servers, fmt.Sprintf(`%q:{"errorInfo":{"errorMessage":"Could not build segment","stackTrace":%s}}`, Server(server), jsonText(trace)))
		}
		if sequence < p.sequence || c == nil || c.dead || c.jump.to <= c.jump.from {
			continue
		}
		message := fmt.Sprintf("Message loss detected in stream partition: %d for table: %s_REALTIME startOffset: %d batchFirstOffset: %d", p.id, t.spec.Name, c.jump.from, c.jump.to)
		servers = append(servers, fmt.Sprintf(`%q:{"errorInfo":{"errorMessage":%s}}`, Server(server), jsonText(message)))
	}
	return fmt.Appendf(nil, `{"serverState":{%s}}`, strings.Join(servers, ","))
}

func (t *Table) pauselessReply(*http.Request) any {
	segments := []string{}
	for _, p := range t.partitions {
		if p.uploadStuck >= 0 {
			segments = append(segments, t.segmentName(p, p.uploadStuck))
		}
	}
	return map[string][]string{"committingSegments": segments}
}

func (t *Table) jobsReply(*http.Request) any {
	jobs := map[string]map[string]string{}
	now := strconv.FormatInt(t.clock.UnixMilli(), 10)
	if t.rebalancing {
		jobs["1"] = map[string]string{"jobType": "TABLE_REBALANCE", "submissionTimeMs": now, "REBALANCE_PROGRESS_STATS": `{"status":"IN_PROGRESS"}`}
	}
	if len(t.forceCommitted) > 0 && !t.cluster.Old {
		jobs["2"] = map[string]string{"jobType": "FORCE_COMMIT", "submissionTimeMs": now, "segmentsForceCommitted": jsonText(t.forceCommitted)}
	}
	return jobs
}
