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

// updateConfigCall keeps the stream settings alone.
func (t *Table) updateConfigCall(r *http.Request) any {
	var config struct {
		TableIndexConfig struct {
			JSONIndexConfigs map[string]struct{ SkipInvalidJSON bool }
		}
		IngestionConfig struct {
			StreamIngestionConfig struct{ StreamConfigMaps []map[string]string }
		}
	}
	err := json.NewDecoder(r.Body).Decode(&config)
	streams := config.IngestionConfig.StreamIngestionConfig.StreamConfigMaps
	if err != nil || len(streams) < t.spec.Topics {
		return failure{http.StatusBadRequest, "Invalid table config"}
	}
	t.noteEdit()
	t.skipsInvalidJSON = config.TableIndexConfig.JSONIndexConfigs["name"].SkipInvalidJSON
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
		t.noteEdit()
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
		t.sealAt(p, t.furthest(p))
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
