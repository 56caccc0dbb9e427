package stream

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

func TestWhyUndecoded(t *testing.T) {
	const plain, seven, eight = `{"a": "secret"}`, "\x00\x00\x00\x00\x07secret", "\x00\x00\x00\x00\x08secret"
	for _, c := range []struct {
		expects               pinot.Format
		earlier, record, want string
	}{
		{pinot.PlainJSON, plain, "<secret/>", "are not JSON"},
		{pinot.PlainJSON, plain, seven[:5] + plain, "begin with a schema registry's"},
		{pinot.PlainJSON, plain, plain, "look at their types"},
		{pinot.FromRegistry, seven, plain, "lack a schema registry's"},
		{pinot.FromRegistry, seven, eight, "schema id 8, and earlier ones had 7"},
		{pinot.FromRegistry, seven, seven, "reach the schema registry"},
		{pinot.PlainAvro, "\x02secret", plain, "are JSON"},
		{pinot.PlainAvro, "\x02secret", seven, "which earlier ones lack"},
		{pinot.PlainAvro, "\x02secret", "\x00\x02secret", "does not name its schema"},
		{pinot.UnknownFormat, seven, eight, "schema id 8"},
	} {
		have := WhyUndecoded(c.expects, &kgo.Record{Value: []byte(c.earlier)}, []*kgo.Record{{Value: []byte(c.earlier)}, {Value: []byte(c.record)}})
		if !strings.Contains(have, c.want) || strings.Contains(have, "secret") {
			t.Errorf("%q: want %q, have %q", c.record, c.want, have)
		}
	}
}
