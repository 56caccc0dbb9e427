package pinot

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"
)

// One reply stands for both routes.
func exceptionFrom(t *testing.T, stackTrace string) string {
	trace, _ := json.Marshal(stackTrace)
	reply := fmt.Sprintf(`{"serverState": {"a": {"errorInfo": {"stackTrace": %s}}, "b": {"errorInfo": null}},
		"REALTIME": {"tableIndexConfig": {"streamConfigs": {"stream.kafka.topic.name": "orders", "ssl.key.password": "hunter2",
		"ssl.keystore.password": "Zq7xW9k{Lm2", "ssl.truststore.password": "Hv4!'pT'r8ya",
		"stream.kafka.decoder.prop.schema.registry.rest.url": "https://me:Zx81kQpLm0/9w@registry", "ssl.keystore.key": %q,
		"stream.kafka.decoder.prop.basic.auth.user.info": "registry:tops3cret",
		"sasl.jaas.config": "org.apache.kafka.PlainLoginModule required username=\"svc\" password=\"c0rrect horse\";"}}}}`, trace, longKey())
	exception, err := answering(t, reply).ExceptionOf(t.Context(), "orders", "orders__0__0__x", "a")
	if err != nil {
		t.Fatal(err)
	}
	return exception
}

func longKey() (text string) {
	for line := range 100 {
		text += fmt.Sprintf("MIIEvQIBADAN%04d ", line)
	}
	return text
}

func TestAnExceptionIsItsRootCause(t *testing.T) {
	for trace, want := range map[string]string{
		"": "",
		"java.lang.NullPointerException\n\tat a.B.c(B.java:1)":                                                    "NullPointerException",
		"java.io.IOException: No space left on device\r\n\tat a.B.c(B.java:1)":                                    "IOException: No space left on device",
		"a.Outer: x\n\tat a.B.c(B.java:1)\nCaused by: a.Middle: y\nCaused by: org.apache.Inner$Most: orders <b>&": "Inner$Most: orders <b>&",
		"a.Outer: x\n\tSuppressed: a.Other: y\n\tCaused by: a.OthersCause: z":                                     "Outer: x",
	} {
		if have := exceptionFrom(t, trace); have != want {
			t.Errorf("want %q, have %q", want, have)
		}
	}
	if long := exceptionFrom(t, "a.B: "+strings.Repeat("é ", 1000)); utf8.RuneCountInString(long) != mostExceptionRunes {
		t.Errorf("%q is not cut", long)
	}
}

func TestAnExceptionCarriesNoSecret(t *testing.T) {
	for message, want := range map[string]string{
		"No consumer for StreamConfig{_type='kafka', x=fromtheenv}":       "No consumer for StreamConfig[redacted]",
		`Bad entry: LoginModule required password="fromtheenv";`:          "Bad entry: LoginModule required [redacted]",
		"Invalid accessKey : fromtheenv, region=eu":                       "Invalid [redacted]",
		"Cannot reach https://me:fromtheenv@registry/ids in time":         "Cannot reach [redacted] in time",
		"Cannot reach https://store/segment?sig=fromtheenv":               "Cannot reach [redacted]",
		"Value not specified for 'horse' in org.apache.kafka.Settings":    "Value not specified for [redacted] in org.apache.kafka.Settings",
		"hunter2 does not open the store of orders":                       "[redacted] does not open the store of orders",
		`Value not specified for key 'from"the'env' in JAAS config`:       "Value not specified for key [redacted] in JAAS config",
		`Error at index 0 in: "fromtheenv`:                                "Error at index 0 in: [redacted]",
		"No such port: Zx81kQpLm0":                                        "No such port: [redacted]",
		"Illegal character(s) in message header value: Bearer fromtheenv": "Illegal character(s) in message [redacted]",
		"It can't be read, and won't be":                                  "It can't be read, and won't be",
		"Zq7xW9k{Lm2 is wrong":                                            "[redacted]",
		"Hv4!'pT'r8ya is wrong":                                           "[redacted] is wrong",
		"No consumer for {a=hunter2, b=fromtheenv}":                       "No consumer for [redacted]",
		"Invalid value from the env for configuration ssl.key.password":   "Invalid value [redacted] for configuration ssl.key.password",
		"Invalid value soon for configuration auto.offset.reset":          "Invalid value soon for configuration auto.offset.reset",
		"401 for tops3cret":                                               "401 for [redacted]",
	} {
		if have := exceptionFrom(t, "a.B: "+message); have != "B: "+want {
			t.Errorf("want %q, have %q", want, have)
		}
	}
}

func TestAnErrorReplyCarriesNoSecretOfAStream(t *testing.T) {
	for message, want := range map[string]string{
		`Invalid StreamConfig{topic=orders, sasl.jaas.config=Module required password="hunter2";}`: "Invalid StreamConfig{topic=orders, [redacted]",
		`Invalid config {"topic": "orders", "ssl.key.password": "hunter2"}`:                        `Invalid config {"topic": "orders", "[redacted]`,
		"Cannot reach https://me:hunter2@registry/ids":                                             "Cannot reach https://[redacted]@registry/ids",
		"Unauthorized: no role has the primary key":                                                "Unauthorized: no role has the primary key",
	} {
		body, _ := json.Marshal(map[string]string{"error": message})
		_, err := connect(t, Options{}, serve(t, reply(http.StatusBadRequest, string(body)))).Pause(t.Context(), "t")
		if err == nil || !strings.HasSuffix(err.Error(), "answered 400: "+want) {
			t.Errorf("want %q, have %v", want, err)
		}
	}
}
