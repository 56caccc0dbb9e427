package pinot

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pinot-guard/pinot-guard/internal/untrusted"
)

const (
	failedBuild = "Could not build segment"
	frame       = "\n\tat a.B.c(B.java:1)"
)

func secretSettings(more string) string {
	var key string
	for line := range 100 {
		key += fmt.Sprintf("MIIEvQIBADAN%04d ", line)
	}
	return fmt.Sprintf(`"REALTIME": {"tableIndexConfig": {"streamConfigs": {%s "stream.kafka.topic.name": "orders", "ssl.key.password": "hunter2",
		"ssl.keystore.password": "Zq7xW9k{Lm2", "ssl.truststore.password": "Hv4!'pT'r8ya", "ssl.keystore.type": "JKS",
		"key.deserializer": "org.apache.kafka.Bytes", "ssl.keystore.key": %q, "sasl.token": "Wd3$key=pQ7",
		"stream.kafka.decoder.prop.schema.registry.rest.url": "https://me:Zx81kQpLm0/9w@registry",
		"stream.kafka.decoder.prop.basic.auth.user.info": "registry:tops3cret",
		"sasl.jaas.config": "org.apache.kafka.PlainLoginModule required username=\"pinot\" password=\"c0rrect horse\";"}}}`, more, key)
}

// One reply stands for every route. The segment starts at offset 100, and its consumer has died at 200.
func exceptionFrom(t *testing.T, message, stackTrace, moreSettings string) Exception {
	t.Helper()
	kept, _ := json.Marshal(segmentError{message, stackTrace})
	reply := fmt.Sprintf(`{"serverState": {"a": {"errorInfo": %s}, "b": {"errorInfo": null}}, %s, "segment.realtime.startOffset": "100",
		"dimensionFieldSpecs": [{"name": "email"}, {"name": "user.name"}], "metricFieldSpecs": [{"name": "amount"}]}`, kept, secretSettings(moreSettings))
	exception, err := answering(t, reply).ExceptionOf(t.Context(), "orders", Consumer{Segment: "orders__0__0__x", Server: "a", Offset: "200", Dead: true})
	if err != nil {
		t.Fatal(err)
	}
	return exception
}

func TestTheWholeMessageStartsWithTheRootCause(t *testing.T) {
	for trace, want := range map[string]string{
		"":                                       "",
		"java.lang.NullPointerException" + frame: "NullPointerException",
		"java.io.IOException: No space left on device\r" + frame:                        "IOException: No space left on device",
		"a.Outer: x" + frame + "\nCaused by: org.apache.Inner$Most: <b>&\n\t... 3 more": "Inner$Most: <b>&; within Outer: x",
		"a.Outer: x\n\tSuppressed: a.Other: y\n\tCaused by: a.OthersCause: z":           "Outer: x",
		`a.B: Invalid format: "2020-13" is too short`:                                   `B: Invalid format: "2020-13" is too short`,
		`a.B: Bad JSON {"name": "Zoë"}`:                                                 `B: Bad JSON {"name": "Zoë"}`,
		"a.B: one\ntwo\nCaused by: nobody \x1b[2J\u202e" + frame:                        `B: one two Caused by: nobody \u001b[2J\u202e`,
	} {
		if have := exceptionFrom(t, failedBuild, trace, "").Whole(); have != want {
			t.Errorf("want %q, have %q", want, have)
		}
	}
	if long := exceptionFrom(t, failedBuild, "a.B: "+strings.Repeat("é ", 5000), "").Whole(); utf8.RuneCountInString(long) != mostExceptionRunes {
		t.Errorf("%q is not cut", long)
	}
}

func TestAnExceptionPrintsOnlyWhatIsKnownWithoutItsMessage(t *testing.T) {
	const outer = "java.lang.RuntimeException: "
	at := func(offset string) string {
		return "Caught exception while transforming the record at offset: " + offset + " , row: {}"
	}
	for _, c := range []struct{ name, message, trace, want string }{
		{"a list in a single-value column", at("150"), outer + "Caught exception while transforming data type for column: email" + frame +
			"\nCaused by: java.lang.IllegalStateException: Cannot read single-value from Collection: [jo@example.com, 4111111111111111] for column: email" + frame,
			"IllegalStateException, column email, offset 150"},
		{"an index by its words", failedBuild, outer + "Failed to build the Lucene index for column: user.name.", "RuntimeException, column user.name, text index"},
		{"an index by its class", failedBuild, outer + "x\n\tat org.apache.pinot.BaseJsonIndexCreator.add(B.java:1)", "RuntimeException, JSON index"},
		{"a plugin's class", failedBuild, "com.acme.DecoderException: x" + frame, "DecoderException"},

		{"a value as a column", failedBuild, outer + "Bad value x for column: jo@example.com", "RuntimeException"},
		{"a value that starts as a column", failedBuild, outer + "Bad value x for column: email@example.com", "RuntimeException"},
		{"a value as another column", failedBuild, outer + "Bad value [for column: amount] for column: email", "RuntimeException, column email"},
		{"a value as an index", failedBuild, outer + "Bad value in the smith index, SmithIndexCreator", "RuntimeException"},
		{"a value as an offset", failedBuild, outer + "Bad value at offset: 150 ", "RuntimeException"},
		{"a value as the server's words", "Bad row " + at("150"), outer + "x", "RuntimeException"},
		{"an offset after the consumer's", at("4111111111111111"), outer + "x", "RuntimeException"},
		{"an offset before the segment", at("99"), outer + "x", "RuntimeException"},
		{"a value as a cause", failedBuild, outer + "Bad value\nCaused by: jo.smith.SecretException: x" + frame, "RuntimeException"},
		{"a value as a stack trace", failedBuild, outer + "Bad" + frame + "\nCaused by: java.lang.JoSmithException" + frame, "RuntimeException"},
		{"no stack trace", failedBuild, "jo smith\nCaused by: jo.smith.SecretException", ""},
	} {
		exception := exceptionFrom(t, c.message, c.trace, "")
		if have := fmt.Sprintf("%v", exception); have != c.want {
			t.Errorf("%s: want %q, have %q", c.name, c.want, have)
		}
	}
}

func TestAnExceptionOutlastsASchemaThatCannotBeRead(t *testing.T) {
	client := connect(t, Options{}, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/schema") {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = io.WriteString(w, `{"REALTIME": {}, "serverState": {"a": {"errorInfo": {"stackTrace": "a.B: x for column: email"}}}}`)
	}))
	if exception, err := client.ExceptionOf(t.Context(), "orders", Consumer{Segment: "s", Server: "a"}); err == nil || exception.String() != "B" {
		t.Errorf("%v, %v", exception, err)
	}
}

// No config has the secret "unknown".
var secretsInMessages = map[string]string{
	`Bad entry: LoginModule required password="unknown";`:                                      "Bad entry: LoginModule required [redacted]",
	`Invalid StreamConfig{topic=orders, sasl.jaas.config=Module required password="unknown";}`: "Invalid StreamConfig{topic=orders, [redacted]",
	`Invalid config {"topic": "orders", "ssl.key.password": "unknown"}`:                        `Invalid config {"topic": "orders", [redacted]`,

	"Cannot reach https://me:unknown@store/ids in time":            "Cannot reach https://[redacted]@store/ids in time",
	"Cannot reach https://store/segment?sig=unknown":               "Cannot reach https://store/segment?[redacted]",
	`Value not specified for key 'un"kno'wn' in JAAS config`:       "Value not specified for key [redacted]",
	"Illegal character(s) in message header value: Bearer unknown": "Illegal character(s) in message [redacted]",
	"Invalid value un known for configuration ssl.key.password":    "[redacted]",
	"Value not specified for 'horse' in org.apache.kafka.Settings": "Value not specified for [redacted] in org.apache.kafka.Settings",
	"hunter2 does not open the JKS store of pinot":                 "[redacted] does not open the JKS store of pinot",
	"No such port: Zx81kQpLm0":                                     "No such port: [redacted]",
	"Zq7xW9k{Lm2 is wrong":                                         "[redacted] is wrong",
	"Hv4!'pT'r8ya is wrong":                                        "[redacted] is wrong",
	"Wd3$key=pQ7 is wrong":                                         "[redacted]",
	"Bad line MIIEvQIBADAN0077":                                    "Bad line [redacted]",
	"401 for tops3cret":                                            "401 for [redacted]",
	"It can't be read, and won't be":                               "It can't be read, and won't be",
	"Invalid value soon for configuration auto.offset.reset":       "Invalid value soon for configuration auto.offset.reset",
	"Unauthorized: no role has the primary key":                    "Unauthorized: no role has the primary key",
}

func TestAnExceptionCarriesNoSecret(t *testing.T) {
	for message, want := range secretsInMessages {
		if have := exceptionFrom(t, failedBuild, "a.B: "+message, "").Whole(); have != "B: "+want {
			t.Errorf("want %q, have %q", want, have)
		}
	}
}

func TestASecretThatOnlyTheServersKnowIsNotQuoted(t *testing.T) {
	const placeholder = `"accessKey": "${ACCESS_KEY}",`
	for _, message := range []string{`Error at index 0 in: "fromtheenv`, "Invalid accessKey : fromtheenv, region=eu", "No consumer for StreamConfig{x=fromtheenv}"} {
		if have := exceptionFrom(t, "Exception while in work", "a.B: "+message, placeholder).Whole(); have != "B: [redacted]" {
			t.Errorf("%q became %q", message, have)
		}
	}
	if have := exceptionFrom(t, failedBuild, `a.B: Invalid format: "2020-13"`, placeholder).Whole(); have != `B: Invalid format: "2020-13"` {
		t.Errorf("a build sees no secret, but its message became %q", have)
	}
}

func TestAnErrorReplyIsAQuotationWithNoSecretOfAStream(t *testing.T) {
	for message, want := range secretsInMessages {
		client := connect(t, Options{}, serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/tables/t" {
				_, _ = io.WriteString(w, "{"+secretSettings("")+"}")
				return
			}
			w.WriteHeader(http.StatusConflict)
			_ = json.NewEncoder(w).Encode(map[string]string{"error": message})
		}))
		if _, err := client.TableConfig(t.Context(), "t"); err != nil {
			t.Fatal(err)
		}
		_, err := client.Pause(t.Context(), "t")
		if err == nil || !strings.HasSuffix(err.Error(), "answered 409: "+untrusted.Quote(want)) {
			t.Errorf("want %q, have %v", want, err)
		}
	}
}
