package topics

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/shared/stream"
)

func TestDescribe(t *testing.T) {
	for settings, want := range map[string]string{
		"retention.ms=3600000":                                                  "1h0m0s false <nil>",
		"retention.ms=-1 retention.bytes=1000":                                  "0s true <nil>",
		"cleanup.policy=compact retention.ms=1 retention.bytes=1":               "0s false topic t is compacted",
		"cleanup.policy=compact,delete retention.ms=1000":                       "1s false topic t is compacted",
		"retention.ms=9223372036854775807 message.timestamp.type=LogAppendTime": "0s false topic t would replace",
	} {
		config := map[string]string{}
		for setting := range strings.FieldsSeq(settings) {
			key, value, _ := strings.Cut(setting, "=")
			config[key] = value
		}
		d := stream.Description{Name: "t", Settings: config}
		if have := fmt.Sprint(d.Retention(), " ", d.ExpiresBySize(), " ", FitForCopies(d)); !strings.HasPrefix(have, want) {
			t.Errorf("%s: have %s, want %s", settings, have, want)
		}
	}
}

func with(key, value string) stream.Description {
	return stream.Description{Settings: stream.Settings{key: value}}
}

func TestABackfillTopicKeepsRecordsAsLongAsItsSource(t *testing.T) {
	day, forever := with("retention.ms", "86400000"), stream.Description{}
	for _, source := range []stream.Description{day, forever} {
		if err := FitForGapsOf(source, stream.Description{Settings: BackfillSpec("t", source).Config}); err != nil {
			t.Error("the topic that setup makes: ", err)
		}
		for _, target := range []stream.Description{with("retention.ms", "3600000"), with("retention.bytes", "1"), with("cleanup.policy", "compact")} {
			if FitForGapsOf(source, target) == nil {
				t.Errorf("%+v was taken for %+v", target, source)
			}
		}
	}
}

func TestARecordThatFitsNoFetchGoesAlone(t *testing.T) {
	large := &kgo.Record{Value: make([]byte, 2<<20)}
	small := &kgo.Record{}
	for _, records := range [][]*kgo.Record{{large, small}, {small, large}} {
		if n := Fitting(records, 16<<20); n != 1 {
			t.Errorf("%d records share a transaction", n)
		}
	}
}
