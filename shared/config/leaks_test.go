package config

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// A place is a key of the config file, with the keys above it.
type place []string

// everyPlace takes the keys from the types, so it covers a new one at once.
func everyPlace(t reflect.Type, parent place) []place {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	var fields map[string]reflect.Type
	switch {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
	case t.Name() == "Headers":
		fields = map[string]reflect.Type{"X-Key": t.Field(0).Type.Elem()}
	case t.Kind() == reflect.Map:
		fields = map[string]reflect.Type{"name": t.Elem()}
	case t.Kind() == reflect.Struct:
		fields = fieldsOf(t)
	}
	var places []place
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		child := append(slices.Clone(parent), name)
		places = append(places, child)
		places = append(places, everyPlace(fields[name], child)...)
	}
	return places
}

// with returns a file that has only this key. One item may stand for a list.
func (p place) with(value string) string {
	var text strings.Builder
	for depth, key := range p {
		fmt.Fprintf(&text, "\n%s%s:", strings.Repeat(" ", depth), key)
	}
	return text.String() + " " + value + "\n"
}

// everyError does all that the programs do with a config before they contact anything.
func everyError(c *Config, err error) error {
	if err != nil {
		return err
	}
	_, controllerErr := c.ControllerTransport()
	_, brokerErr := c.BrokerTransport()
	_, kafkaErr := c.Kafka.StreamClusters()
	_, keyErr := c.Webhook.Key()
	_, readKeyErr := c.Webhook.ReadKey()
	_, slackErr := c.Slack.URL()
	err = errors.Join(controllerErr, brokerErr, kafkaErr, keyErr, readKeyErr, slackErr)
	if webhook := c.Remediation.Restart.Webhook; webhook != nil {
		_, addressErr := webhook.Address()
		_, transportErr := webhook.Transport()
		err = errors.Join(err, addressErr, transportErr)
	}
	if kubernetes := c.Remediation.Restart.Kubernetes; kubernetes != nil {
		err = errors.Join(err, kubernetes.CheckFile())
	}
	return err
}

// The library cuts a value after seven characters, so the test looks for the start.
const planted = "Zq7xW9secret"

func leaks(err error) bool { return strings.Contains(strings.ToLower(fmt.Sprint(err)), "zq7") }

func TestNoErrorEchoesASecretAtAnyPlace(t *testing.T) {
	shapes := []string{
		"@", "' @ ('", "[@]", "[[@]]", "{@}", "{@: a}", "{a: @}", "{a: [{b: @}]}", "{password:@}", "{password @}", "{password: a,@}",
		"{{@}}", "{@: a, @: b}", "*@", "&@ [*@]", "!!int @", "!@ a", "'@", "{<<: @}", "a: @",
		"http://a:@%zz@b", "http://a:@/b@c", "a:@@b:1", "https://hooks.example/@/a",
	}
	places := everyPlace(reflect.TypeFor[Config](), nil)
	if len(places) < 250 {
		t.Fatalf("only %d places", len(places))
	}
	for _, p := range places {
		for _, shape := range shapes {
			text := p.with(strings.Replace(shape, "@", planted, secretsIn(shape)))
			if err := everyError(parse([]byte(text))); leaks(err) {
				t.Errorf("%s%v", text, err)
			}
		}
	}
}

// secretsIn leaves an address its own @.
func secretsIn(shape string) int {
	if strings.Contains(shape, "a:@") {
		return 1
	}
	return -1
}

// These mistakes show only in a section that is otherwise complete.
func TestNoErrorEchoesASecretInPlaceOfAFile(t *testing.T) {
	isolateAWS(t)
	const cluster = "kafka: {clusters: {brokers: a, "
	for text, want := range map[string]string{
		"controller: {basic_auth: {username: a, password_file: @}}":                                              "controller: basic_auth.password_file: the file that it names",
		"broker: {oauth2: {client_id: a, token_url: 'http://a', client_secret_file: @}}":                         "broker: oauth2.client_secret_file",
		"broker: {oauth2: {client_id: a, token_url: 'http://a/%zz?key=@'}}":                                      "token_url is not an address",
		"broker: {tls_config: {cert: a, key_file: @}}":                                                           "tls_config.key_file",
		"broker: {tls_config: {cert: @, key: @}}":                                                                "PEM",
		"slack: {webhook_url_file: 'https://hooks.example/@/a'}":                                                 "slack.webhook_url_file",
		"slack: {webhook_url_file: " + strings.Repeat("@", 30) + "}":                                             "too long",
		"remediation: {restart: {webhook: {url: 'http://a', http_config: {http_headers: {X-Key: @}}}}}":          "takes headers, such as",
		"remediation: {restart: {webhook: {url: 'http://a', http_config: {http_headers: {X-Key: {files: @}}}}}}": "http_headers.files",
		"remediation: {restart: {kubernetes: {namespace: a, selector: a, kubeconfig_file: @}}}":                  "kubeconfig_file",
		cluster + "sasl: {mechanism: PLAIN, username: a, password_file: @}}}":                                    "sasl.password_file",
		cluster + "sasl: {mechanism: OAUTHBEARER, token_file: @}}}":                                              "sasl.token_file",
		cluster + "sasl: {mechanism: OAUTHBEARER, token_file: a, extensions: {Zqsecret: ''}}}}":                  "the extension (not shown",
		cluster + "tls: true, sasl: {mechanism: AWS_MSK_IAM, aws_profile: @}}}":                                  "profile",
		"controller: {basic_auth: {username: a, password: first,second}}":                                        "unknown key (not shown",
		"controller: {basic_auth: {username: a, password_ref: @}}":                                               "use password_file",
		"controller:\n  basic_auth:\n    password: *@":                                                           "guard.yml:3: a value starts with *",
		"controller: {basic_auth: {username: a, password_file: secrets/the-password}}":                           filepath.Join("secrets", "the-password"),
	} {
		err := everyError(Load(write(t, t.TempDir(), "guard.yml", strings.ReplaceAll(text, "@", planted))))
		if leaks(err) || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s:\nhave %v\nwant %s", text, err, want)
		}
	}
}

func TestAKeyWithNoValueIsAMistake(t *testing.T) {
	for _, p := range everyPlace(reflect.TypeFor[Config](), nil) {
		path := strings.Join(p, ".")
		isSection := len(p) == 1 || path == "kafka.clusters" || path == "remediation.tables" || path == "remediation.restart"
		isUsersOwn := slices.Contains(p, "name") || p[len(p)-1] == "X-Key"
		isRefusedAnyway := strings.HasSuffix(path, "_ref")
		if isSection || isUsersOwn || isRefusedAnyway {
			continue
		}
		for _, nothing := range []string{"", "~", "''", "' '", "# true"} {
			_, err := parse([]byte(p.with(nothing)))
			if want := strings.Replace(path, ".X-Key", "", 1) + ": is empty"; !strings.HasPrefix(fmt.Sprint(err), want) {
				t.Errorf("%s%v", p.with(nothing), err)
			}
		}
	}
}

func TestOtherKindsOfNothing(t *testing.T) {
	for text, want := range map[string]string{
		"kafka: {clusters: [{brokers: []}]}":                                          "brokers takes one or more addresses",
		"kafka: {clusters: [{brokers: ','}]}":                                         "brokers takes one or more addresses",
		"kafka: {clusters: [{brokers: ['']}]}":                                        "has an empty item",
		"kafka: {clusters: [{sasl: {}}]}":                                             "needs mechanism",
		"kafka: {clusters: [{}, {match: 'a:1', tls: true}]}":                          "entry 1 of clusters is for every table",
		"kafka: {clusters: [{match: '.*'}, {match: 'a', enabled: false}]}":            "entry 1 of clusters is for every table",
		"kafka: {clusters: [{match: 'k-.*'}, {match: 'k-old:9092', enabled: false}]}": "entry 2 of clusters would never apply",
		"kafka: {clusters: [{match: 'k-.*'}, {match: 'k-.*', tls: true}]}":            "entry 2 of clusters would never apply",
		"controller: {basic_auth: {}}":                                                "needs username",
		"controller: {authorization: {}}":                                             "needs credentials_file",
		"controller: {http_headers: {X-Key: }}":                                       "takes headers",
		"controller: {http_headers: {X-Key: {}}}":                                     "needs files, secrets or values",
		"controller: &nothing\nkafka: {clusters: [{tls_config: *nothing}]}":           "tls_config: is empty",
	} {
		if _, err := parse([]byte(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s:\nhave %v\nwant %s", text, err, want)
		}
	}
	load(t, t.TempDir(), "controller:\nkafka:\n  clusters:\nremediation:\n  tables:\n  restart:\n")
}
