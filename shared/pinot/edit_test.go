package pinot

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
)

const kafkaStream = `{"streamType": "kafka", "stream.kafka.topic.name": "a", "sasl.jaas.config": "hunter2", "isolation.level": "read_uncommitted", "topic.consumption.rate.limit": "5"}`

// editing serves a table config, answers a PUT with the status and the complaint, and returns what was put.
func editing(t *testing.T, config string, status int, complaint string) (*Client, *string) {
	var put string
	return connect(t, Options{}, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			_, _ = io.WriteString(w, `{"REALTIME": `+config+`}`)
			return
		}
		body, _ := io.ReadAll(r.Body)
		put = string(body)
		reply(status, complaint)(w, r)
	})), &put
}

func TestBackfillStreamFitsEveryLayout(t *testing.T) {
	const rest = `"quota": {"big": 9007199254740993}, "tableIndexConfig": {"streamConfigs": ` + kafkaStream + `}`
	for _, config := range []string{
		`{` + rest + `}`,
		`{"ingestionConfig": {"filterConfig": {}}, ` + rest + `}`,
		`{"ingestionConfig": {"streamIngestionConfig": {"columnMajorSegmentBuilderEnabled": true}}, ` + rest + `}`,
		`{"quota": {"big": 9007199254740993}, "ingestionConfig": {"streamIngestionConfig": {"streamConfigMaps": [` + kafkaStream + `]}}}`,
	} {
		client, put := editing(t, config, http.StatusOK, "{}")
		before, _ := client.TableConfig(t.Context(), "t")
		change := AddBackfillStream("t", before, "b")
		if err := client.Apply(t.Context(), change); err != nil || strings.Contains(change.String(), "hunter2") {
			t.Fatalf("%s: %v", change, err)
		}
		after, err := answering(t, `{"REALTIME": `+*put+`}`).TableConfig(t.Context(), "t")
		if err != nil || len(after.Streams) != 2 {
			t.Fatalf("%s: %v", *put, err)
		}
		source, backfill := after.Streams[0], after.Streams[1]
		if source.Topic != "a" || !source.FromSmallest || source.Backfill || source.ReadCommitted || len(source.Unshared) != 2 ||
			backfill.Topic != "b" || !backfill.FromSmallest || !backfill.Backfill || !backfill.ReadCommitted || len(backfill.Unshared) != 0 ||
			source.FetchBytes != 1<<20 || backfill.FetchBytes != 16<<20 ||
			strings.Count(*put, "hunter2") != 2 || !strings.Contains(*put, "9007199254740993") || strings.Contains(*put, "streamConfigs") {
			t.Errorf("%s\nbecame %s", config, *put)
		}
	}
}

func TestEditsKeepSecrets(t *testing.T) {
	config := `{"ingestionConfig": {"streamIngestionConfig": {"streamConfigMaps": [` + kafkaStream + `]}}}`
	for status, unknown := range map[int]bool{http.StatusBadRequest: false, http.StatusInternalServerError: true} {
		client, _ := editing(t, config, status, `{"error": "Invalid login hunter2 in {other=swordfish}"}`)
		err := client.Apply(t.Context(), AutoResetOn("t", 1, "note"))
		if err == nil || !strings.HasSuffix(strings.TrimSuffix(err.Error(), " (the outcome is unknown)"), "⟦Invalid login [redacted] in [redacted]⟧") || errors.Is(err, ErrOutcomeUnknown) != unknown {
			t.Errorf("%d: %v", status, err)
		}
	}
	for _, mask := range []string{"*****", "REDACTED", `Module required password=\"*****\";`, "https://user:<redacted>@registry"} {
		client, put := editing(t, strings.Replace(config, "hunter2", mask, 1), http.StatusOK, "{}")
		if err := client.Apply(t.Context(), AutoResetOn("t", 1, "note")); err == nil || *put != "" {
			t.Errorf("a masked password was written back: %s", *put)
		}
	}
}
