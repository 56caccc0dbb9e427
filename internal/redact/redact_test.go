package redact

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net/url"
	"strconv"
	"strings"
	"testing"
)

func inJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return strings.ReplaceAll(string(quoted), "/", `\/`)
}

func TestEveryFormOfASecretIsMasked(t *testing.T) {
	encode := base64.StdEncoding.EncodeToString
	forms := map[string]func(string) string{
		"raw":               func(s string) string { return "key=" + s + ";" },
		"in a query":        url.QueryEscape,
		"in a path":         url.PathEscape,
		"in JSON":           inJSON,
		"in JSON twice":     func(s string) string { return inJSON(inJSON(s)) },
		"in JSON, in a URL": func(s string) string { return url.QueryEscape(inJSON(s)) },
		"in HTML":           html.EscapeString,
		"quoted by Go":      strconv.QuoteToASCII,
		"base64":            func(s string) string { return encode([]byte(s)) },
		"base64, shifted 1": func(s string) string { return encode([]byte("abc:" + s + "!")) },
		"base64, shifted 2": func(s string) string { return base64.URLEncoding.EncodeToString([]byte("a:" + s + "!")) },
		"base64, in a URL":  func(s string) string { return url.QueryEscape(encode([]byte(s))) },
		"its start":         func(s string) string { return s[:min(len(s), runLength)] + "..." },
		"its end":           func(s string) string { return "..." + s[max(0, len(s)-runLength):] },
	}
	for _, secret := range []string{"eyJhbGciOiJIUzI1NiJ9.e30.ZRrHA1JJJW8opsbCGfG", `p/a"s<s>&w%41+r\d=?`, "pässwörd€", "hunter2", "s3cr/"} {
		var s Secrets
		s.Add(secret)
		for name, form := range forms {
			if got := s.Hide("bad header " + form(secret) + " from you"); got != "bad header "+Mask+" from you" {
				t.Errorf("%s %s: %s", secret, name, got)
			}
		}
	}
}

func TestOtherWordsStay(t *testing.T) {
	var s Secrets
	s.Add("")
	s.Add("open sesame")
	s.AddAuthorization("Basic " + base64.StdEncoding.EncodeToString([]byte("admin:b")))
	for text, want := range map[string]string{
		"Table orders is being rebalanced by admin": "Table orders is being rebalanced by admin",
		"Basic login admin:b failed":                "Basic login [redacted] failed",
		"got 'open sesame' as open+sesame":          "got [redacted] [redacted] as [redacted]",
	} {
		if got := s.Hide(text); got != want {
			t.Errorf("want %q, have %q", want, got)
		}
	}
	if err := s.Error(fmt.Errorf("sesame %w", io.EOF)); err.Error() != Mask+" EOF" || !errors.Is(err, io.EOF) {
		t.Error(err)
	}
}

func TestRotationKeepsWhatIsInUse(t *testing.T) {
	var s Secrets
	s.Add("constant")
	for i := range 10 * mostKept {
		s.Add(fmt.Sprintf("%08d", i))
		if got := s.Hide(fmt.Sprintf("constant %08d", max(0, i-1))); got != Mask+" "+Mask || len(s.values) > mostKept {
			t.Fatalf("%s, with %d kept", got, len(s.values))
		}
		s.Add("constant")
	}
}
