package pinot

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/pinot-guard/pinot-guard/internal/redact"
	"github.com/pinot-guard/pinot-guard/internal/untrusted"
)

// Stream settings. Pinot ignores the note, and keeps it.
const (
	topicKey      = "stream.kafka.topic.name"
	criterionKey  = "stream.kafka.consumer.prop.auto.offset.reset"
	isolationKey  = "stream.kafka.isolation.level"
	fetchBytesKey = "max.partition.fetch.bytes"
	// backfillKey keeps Pinot's offset auto reset from skipping in the backfill stream.
	backfillKey       = "realtime.segment.isBackfillTopic"
	autoResetPrefix   = "realtime.segment.offsetAutoReset."
	autoResetKey      = autoResetPrefix + "enable"
	autoResetLagKey   = autoResetPrefix + "offsetThreshold"
	autoResetNoteKey  = "pinot.guard.skip"
	streamIngestion   = "/ingestionConfig/streamIngestionConfig"
	legacyStreamsPath = "/tableIndexConfig/streamConfigs"
)

// backfillFetchBytes lets a new consumer fetch past the largest copy that can be rolled back.
const backfillFetchBytes = 16 << 20

// notForBackfill matches the settings of a stream that its backfill stream must not inherit.
// A bare isolation.level would outrank ours, and the copy has a throttle of its own.
var notForBackfill = regexp.MustCompile(`^(isolation\.level|(topic|partition)\.consumption\.rate\.limit|realtime\.segment\.offsetAutoReset\..*)$`)

// An edit is one operation of a JSON Patch. It never holds a value from the config, as those may be passwords.
type edit struct {
	Op    string          `json:"op"`
	From  string          `json:"from,omitempty"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func streamPath(index int) string { return fmt.Sprint(streamIngestion, "/streamConfigMaps/", index) }

func setting(op string, stream int, key, value string) edit {
	e := edit{Op: op, Path: streamPath(stream) + "/" + pointerEscapes.Replace(key)}
	if op != "remove" {
		e.Value = jsonOf(value)
	}
	return e
}

func editConfig(table string, edits ...edit) Change { return patchConfig(table, patchOf(edits...)) }

func patchConfig(table, patch string) Change {
	r := request{route: "update_table_config", method: http.MethodPut, path: tablePath(table, realtimeSuffix)}
	return Change{request: r, table: table, patch: patch}
}

// patchOf gives each edit a line. With none, it is empty.
func patchOf(edits ...edit) string {
	if len(edits) == 0 {
		return ""
	}
	lines := make([]string, len(edits))
	for i, e := range edits {
		lines[i] = "  " + string(jsonOf(e))
	}
	return "[\n" + strings.Join(lines, ",\n") + "\n]"
}

// jsonOf is for values that cannot fail. People read the result, so it leaves < and > as they are.
func jsonOf[T any](value T) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes())
}

// Patch returns the JSON Patch (RFC 6902) that the change makes to the table's config, or "" if it makes none.
func (c Change) Patch() string { return c.patch }

// AddBackfillStream gives a table with one Kafka stream a second, which reads another topic in the same way.
// With several streams, a resume starts all but the last no earlier than the first one's offset criterion, so that becomes smallest.
func AddBackfillStream(table string, config TableConfig, topic string) Change {
	var edits []edit
	switch config.Layout {
	case NoIngestionConfig:
		edits = append(edits, edit{Op: "add", Path: "/ingestionConfig", Value: []byte(`{}`)})
		fallthrough
	case NoStreamIngestionConfig:
		edits = append(edits, edit{Op: "add", Path: streamIngestion, Value: []byte(`{}`)})
		fallthrough
	case NoStreamList:
		edits = append(edits, edit{Op: "add", Path: streamIngestion + "/streamConfigMaps", Value: []byte(`[]`)},
			edit{Op: "move", From: legacyStreamsPath, Path: streamPath(0)})
	}
	if !config.Streams[0].FromSmallest {
		edits = append(edits, setting("add", 0, criterionKey, "smallest"))
	}
	edits = append(edits, edit{Op: "copy", From: streamPath(0), Path: streamPath(1)},
		setting("add", 1, topicKey, topic), setting("add", 1, backfillKey, "true"), setting("add", 1, isolationKey, "read_committed"))
	if config.Streams[0].FetchBytes < backfillFetchBytes {
		edits = append(edits, setting("add", 1, fetchBytesKey, strconv.Itoa(backfillFetchBytes)))
	}
	for _, key := range config.Streams[0].Unshared {
		edits = append(edits, setting("remove", 1, key, ""))
	}
	return editConfig(table, edits...)
}

// AutoResetOn makes each new segment of the first stream start at the end of its partition, if it would be more than lag records behind.
// Pinot does that at every commit, resume and repair, until AutoResetOff. The note says whose doing it is.
func AutoResetOn(table string, lag int64, note string) Change {
	threshold := strconv.FormatInt(min(max(lag, 1), math.MaxInt32), 10)
	return editConfig(table, setting("add", 0, autoResetNoteKey, note), setting("add", 0, autoResetLagKey, threshold), setting("add", 0, autoResetKey, "true"))
}

// AutoResetOff removes what AutoResetOn added.
func AutoResetOff(table string) Change {
	return editConfig(table, setting("remove", 0, autoResetKey, ""), setting("remove", 0, autoResetLagKey, ""), setting("remove", 0, autoResetNoteKey, ""))
}

// A mask may stand for a whole value, or for the password within a JAAS line or a URL.
var masked = regexp.MustCompile(`(?i)\*{3}|[<\[](redacted|hidden|masked)[>\]]|:\s*"(redacted|hidden|masked)"`)

// applyPatch reads the config just before it writes it. Pinot has no compare-and-set, so an edit of a person's in between is lost.
func (c *Client) applyPatch(ctx context.Context, change Change) error {
	var reply struct {
		Realtime json.RawMessage `json:"REALTIME"`
	}
	if err := c.readJSON(ctx, tableConfigRequest(change.table), &reply); err != nil {
		return err
	}
	var parsed *tableConfigJSON
	if json.Unmarshal(reply.Realtime, &parsed) != nil || parsed == nil {
		return fmt.Errorf("real-time table %q: %w", change.table, ErrNotFound)
	}
	if masked.Match(reply.Realtime) {
		return errors.New("the table's config came with masked values, and writing it back would destroy them")
	}
	patch, err := jsonpatch.DecodePatch([]byte(change.patch))
	if err != nil {
		return err
	}
	options := jsonpatch.NewApplyOptions()
	options.AllowMissingPathOnRemove = true
	body, err := patch.ApplyWithOptions(reply.Realtime, options)
	if err != nil {
		return errors.New("the table's config has changed, and the edit no longer fits it")
	}
	r := change.request
	r.body = string(body)
	c.noteSecrets(parsed)
	err = c.sendOnce(ctx, r)
	if refused, ok := errors.AsType[*statusError](err); ok {
		return withoutConfig(refused, errors.Is(err, ErrOutcomeUnknown))
	}
	return err
}

// Pinot's complaints about a config may quote all of it, with secrets under keys of any name.
func withoutConfig(e *statusError, outcomeUnknown bool) error {
	text, _, wasCut := strings.Cut(e.text, "{")
	if wasCut {
		text += redact.Mask + untrusted.ClosingMark
	}
	if outcomeUnknown {
		return fmt.Errorf("%w (%w)", &statusError{status: e.status, text: text}, ErrOutcomeUnknown)
	}
	return &statusError{status: e.status, text: text}
}
