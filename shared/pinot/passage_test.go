package pinot

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
)

// The traces in testdata/failed_builds are from Pinot 1.5.1.
func TestBlame(t *testing.T) {
	recorded := func(name string) string {
		trace, err := os.ReadFile("testdata/failed_builds/" + name + ".txt")
		if err != nil {
			t.Fatal(err)
		}
		return string(trace)
	}
	const inRow = "\n\tat a.SegmentColumnarIndexCreator.indexSingleValueRow(A.java:1)"
	for _, c := range []struct {
		trace string
		blame Blame
		flaw  flaw
	}{
		{recorded("json"), BlameRecord, invalidJSON},
		{recorded("json_cut_short"), BlameRecord, invalidJSON},
		{recorded("h3"), BlameRecord, notAPoint},
		{recorded("date"), BlameRecord, invalidTime},
		{recorded("vector"), BlameRecord, vectorTooLong},
		{recorded("unwritable"), BlameMachine, otherFlaw},
		{"java.lang.IllegalArgumentException: immense term" + inRow, BlameRecord, otherFlaw},
		{"java.io.IOException: No space left on device\n\tat a.BaseJsonIndexCreator.add(A.java:1)" + inRow, BlameMachine, otherFlaw},
		{"java.lang.RuntimeException: x" + inRow + "\nCaused by: java.lang.OutOfMemoryError: Direct buffer memory" + frame, BlameMachine, otherFlaw},
		{"java.nio.BufferOverflowException" + inRow, BlameUnknown, otherFlaw},
		{"java.lang.NullPointerException" + frame, BlameUnknown, otherFlaw},
	} {
		if blame, flaw := blameOf(segmentError{failedBuild, c.trace}, parseStackTrace(c.trace)); blame != c.blame || flaw != c.flaw {
			t.Errorf("%.100s: have %d and %d", c.trace, blame, flaw)
		}
	}
}

func TestAPassageSetsWhatItSaysAndKeepsTheRest(t *testing.T) {
	passageIn := func(config []byte, f flaw) Passage {
		var settings indexSettingsJSON
		if err := json.Unmarshal(config, &settings); err != nil {
			t.Fatal(err)
		}
		return settings.passageOf(f)
	}
	const vector = `"fieldConfigList": [{"name": "v", "indexes": {"vector": {"vectorDimension": "3"}}}]`
	for _, c := range []struct {
		flaw          flaw
		before, after string
	}{
		{invalidJSON, `{"tableIndexConfig": {"jsonIndexColumns": ["a", "b"]}}`, `"jsonIndexConfigs":{"a":{"skipInvalidJson":true},"b":{"skipInvalidJson":true}}`},
		{invalidJSON, `{"tableIndexConfig": {"jsonIndexConfigs": {"a/b": {"maxLevels": 2}}}}`, `"a/b":{"maxLevels":2,"skipInvalidJson":true}`},
		{invalidJSON, `{"fieldConfigList": [{"name": "x"}, {"name": "a", "indexes": {"json": {"maxLevels": 2}}}]}`, `"json":{"maxLevels":2,"skipInvalidJson":true}`},
		{invalidJSON, `{"tableIndexConfig": {}, "fieldConfigList": [{"name": "a", "indexTypes": ["JSON"]}]}`, `"jsonIndexConfigs":{"a":{"skipInvalidJson":true}}`},
		{notAPoint, `{}`, `"ingestionConfig":{"continueOnError":true}`},
		{invalidTime, `{"ingestionConfig": {"continueOnError": false, "rowTimeValueCheck": true}}`, `{"continueOnError":true,"rowTimeValueCheck":true}`},
		{vectorTooLong, `{` + vector + `}`, `"filterFunction":"arrayLength(\"v\") \u003e 3"`},
	} {
		passage := passageIn([]byte(c.before), c.flaw)
		patch, err := jsonpatch.DecodePatch([]byte(passage.Patch))
		if err != nil || passage.IsSet {
			t.Fatalf("%s: %+v: %v", c.before, passage, err)
		}
		after, err := patch.Apply([]byte(c.before))
		if again := passageIn(after, c.flaw); err != nil || !strings.Contains(string(after), c.after) || !again.IsSet || again.Patch != "" {
			t.Errorf("%s became %s: %+v: %v", c.before, after, again, err)
		}
	}
	const filtered = `{"ingestionConfig": {"filterConfig": {"filterFunction": "id < 0"}}, ` + vector + `}`
	if passage := passageIn([]byte(filtered), vectorTooLong); passage.Patch != "" || passage.IsSet || !strings.Contains(passage.Setting, `arrayLength("v") > 3`) {
		t.Errorf("a person's filter: %+v", passage)
	}
}
