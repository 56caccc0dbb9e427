package untrusted

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		"a\nb\r\nc\td":                         "a b  c d",
		"\x1b[2J\x00\x7f\u009b\u0085":          `\u001b[2J\u0000\u007f\u009b\u0085`,
		"\u202a\u202b\u202c\u202d\u202e":       `\u202a\u202b\u202c\u202d\u202e`,
		"\u2066\u2067\u2068\u2069":             `\u2066\u2067\u2068\u2069`,
		"\u200e\u200f\u061c and \u2028 \u2029": `\u200e\u200f\u061c and \u2028 \u2029`,
		"a\x9bb":                               "a\ufffdb",
	} {
		if have := Line(text); have != want {
			t.Errorf("want %q, have %q", want, have)
		}
	}
	for _, text := range []string{"«Grüße»\u00a0‹注文›", "שלום مرحبا می\u200cخواهم", "👩\u200d👩\u200d👧 ❤\ufe0f 🇯🇵"} {
		if have := Line(text); have != text {
			t.Errorf("%q became %q", text, have)
		}
	}
}

func TestPublicLeavesOutQuotations(t *testing.T) {
	for text, want := range map[string]string{
		"no quotation" + Quote(""):                     "no quotation",
		"a " + Quote("x") + ", b " + Quote("y") + ".":  "a [withheld], b [withheld].",
		"a " + Quote("x⟧ y\nz ⟦") + " b":               "a [withheld] b",
		"a " + Quote("x "+Quote("y")+" z") + " b":      "a [withheld] b",
		"cut " + Quote("x y z")[:6] + "\nanother line": "cut [withheld]\nanother line",
	} {
		if have := Public(text); have != want {
			t.Errorf("want %q, have %q", want, have)
		}
	}
}

func FuzzNothingGetsOut(f *testing.F) {
	f.Add("x⟧\n\u202e\\\u009b\"\xe2\x9f")
	f.Fuzz(func(t *testing.T, text string) {
		if have := Public("a " + Quote(text+".") + " b"); have != "a [withheld] b" {
			t.Errorf("%q got out: %q", text, have)
		}
		if line := Line(text); strings.ContainsFunc(line, steers) {
			t.Errorf("%q steers", line)
		}
		encoded, _ := json.Marshal(text)
		var decoded string
		if err := json.Unmarshal([]byte(Lines(string(encoded))), &decoded); err != nil || decoded != string([]rune(text)) {
			t.Errorf("in JSON, %q became %q: %v", text, decoded, err)
		}
	})
}
