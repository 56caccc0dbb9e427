package pinottest

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	autoResetKey    = "realtime.segment.offsetAutoReset.enable"
	autoResetLagKey = "realtime.segment.offsetAutoReset.offsetThreshold"
)

// A jump is where a segment ended, and its successor did not start.
type jump struct{ from, to int64 }

// updateConfigCall keeps the stream settings alone.
func (t *Table) updateConfigCall(r *http.Request) any {
	var config struct {
		IngestionConfig struct {
			StreamIngestionConfig struct{ StreamConfigMaps []map[string]string }
		}
	}
	err := json.NewDecoder(r.Body).Decode(&config)
	streams := config.IngestionConfig.StreamIngestionConfig.StreamConfigMaps
	if err != nil || len(streams) < t.spec.Topics {
		return failure{http.StatusBadRequest, "Invalid table config"}
	}
	for t.streams = streams; t.spec.Topics < len(streams); t.spec.Topics++ {
		p := t.addPartition(pinot.TableConfig{}.PartitionID(t.spec.Topics, 0))
		p.log = log{runs: []run{{at: t.clock}}}
	}
	return accepted
}

// Configure sets one of a stream's settings, as a person would. An empty value removes it.
func (t *Table) Configure(stream int, key, value string) {
	t.change(func() {
		t.streams = t.streamSettings()
		if t.streams[stream][key] = value; value == "" {
			delete(t.streams[stream], key)
		}
	})
}

// AutoReset reports whether the first stream has any setting that a skip adds.
func (t *Table) AutoReset() (set bool) {
	t.change(func() {
		for key := range t.streamSettings()[0] {
			set = set || strings.Contains(key, "offsetAutoReset") || strings.HasPrefix(key, "pinot.guard")
		}
	})
	return set
}

// Jump commits a partition's segment and starts the next at the end of the stream, as a resume from largest does.
func (t *Table) Jump(partition int) {
	t.change(func() {
		p := t.partition(partition)
		t.seal(p, t.furthest(p))
		t.openSegment(p, p.log.end)
	})
}

// startAfter is Pinot's offset auto reset.
func (t *Table) startAfter(p *partition, end int64) int64 {
	if t.streams == nil || t.cluster.Old {
		return end
	}
	settings := t.streams[p.topic()]
	if lag, _ := strconv.ParseInt(settings[autoResetLagKey], 10, 64); settings[autoResetKey] == "true" && lag > 0 && p.log.end-end > lag {
		return p.log.end
	}
	return end
}

// noteStart remembers where the newest segment starts, and the one before it ended, if it has left a gap or an overlap.
func (p *partition) noteStart(start int64) {
	end := p.start
	if p.sealed {
		end = p.end
	}
	if p.replicas != nil && end != start {
		if p.jumps == nil {
			p.jumps = map[int]jump{}
		}
		p.jumps[p.sequence] = jump{end, start}
	}
}

// seam returns where the segment before one ended, and where that one starts. Between jumps, finished segments hold nothing.
func (p *partition) seam(sequence int) jump {
	if j, ok := p.jumps[sequence]; ok {
		return j
	}
	at := p.start
	for later := p.sequence; later > sequence && p.jumps != nil; later-- {
		if j, ok := p.jumps[later]; ok {
			at = j.from
		}
	}
	return jump{at, at}
}
