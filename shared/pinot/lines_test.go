package pinot

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestNoTextFromPinotMakesALine(t *testing.T) {
	client := answering(t, `{"tables": ["a\nb"], "pauseFlag": true, "reasonCode": "a\nb", "comment": "a\nb",
		"_segmentToConsumingInfoMap": {"a\nb__0__0__x": [{"serverName": "a\nb", "partitionToOffsetMap": {"0": "a\nb"}}]}}`)
	tables, tablesErr := client.tablesIn(t.Context(), "", RealtimeTable)
	pause, pauseErr := client.Pause(t.Context(), "t")
	consumers, consumersErr := client.Consumers(t.Context(), "t")
	view, viewErr := answering(t, `{"REALTIME": {"a\nb__0__0__x": {"a\nb": "a\nb"}}}`).IdealState(t.Context(), "t")
	config, configErr := answering(t, `{"REALTIME": {"tenants": {"server": "a\nb"}, "tableIndexConfig": {"streamConfigs": {"streamType": "kafka",
		"stream.kafka.topic.name": "a\nb", "stream.kafka.broker.list": "SSL://me:hunter2@a\nb"}}}}`).TableConfig(t.Context(), "t")
	if err := errors.Join(tablesErr, pauseErr, consumersErr, viewErr, configErr); err != nil {
		t.Fatal(err)
	}
	for _, read := range []any{tables, pause, consumers, view, config} {
		if text := fmt.Sprint(read); strings.Contains(text, "\n") || strings.Contains(text, "hunter2") || !strings.Contains(text, "a b") {
			t.Errorf("%q", text)
		}
	}
}
