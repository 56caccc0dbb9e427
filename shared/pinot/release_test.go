package pinot

import (
	"fmt"
	"testing"
)

func TestSettingsThatCameIn16(t *testing.T) {
	const both = `"topic.consumption.rate.limit": "8", "stopOnDecodeError": "TRUE", "partition.consumption.rate.limit": `
	for _, c := range []struct{ version, limit, want string }{
		{"1.6.0-SNAPSHOT", "5", "5 a partition, guess false, stops true"},
		{"1.6.1", "-1", "2 a partition, guess false, stops true"},
		{"2.0.0", "${RATE}", "0 a partition, guess true, stops true"},
		{"1.5.1", "5", "2 a partition, guess false, stops false"},
		{"", "5", "0 a partition, guess true, stops true"},
	} {
		// One reply serves both routes.
		reply := fmt.Sprintf(`{"pinot-controller": %q, "REALTIME": {"tableIndexConfig": {"streamConfigs": {%s%q}}}}`, c.version, both, c.limit)
		config, err := answering(t, reply).TableConfig(t.Context(), "t")
		if err != nil {
			t.Fatal(err)
		}
		s := config.Streams[0]
		if have := fmt.Sprintf("%v a partition, guess %t, stops %t", s.RateLimit.Share(4), s.RateLimit.IsGuess, s.StopsAtUndecodable); have != c.want {
			t.Errorf("%+v: have %s", c, have)
		}
	}
}

func TestOnlyAPartitionedTableDropsMismatchedRecords(t *testing.T) {
	for columns, want := range map[string]bool{`{"key": {}}`: true, `{}`: false} {
		reply := `{"REALTIME": {"tableIndexConfig": {"segmentPartitionConfig": {"columnPartitionMap": ` + columns + `}},
			"ingestionConfig": {"streamIngestionConfig": {"dropRecordOnPartitionMismatch": true}}}}`
		if config, err := answering(t, reply).TableConfig(t.Context(), "t"); err != nil || config.DropsWhileConsuming() != want {
			t.Errorf("%s: %+v, %v", columns, config, err)
		}
	}
}
