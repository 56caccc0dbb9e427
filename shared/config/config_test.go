package config

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/model"
)

func write(t *testing.T, dir, name, text string) string {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, dir, text string) *Config {
	t.Helper()
	c, err := Load(write(t, dir, "guard.yml", text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestMistakesGetALineAndAdvice(t *testing.T) {
	for text, want := range map[string]string{
		"remediation:\n  cooldwon: 5m":                                                  `:2: remediation: unknown key "cooldwon"; did you mean cooldown?`,
		"alerting: {}":                                                                  `:1: unknown key "alerting"; the keys here are accepted_losses, broker, controller,`,
		"remediation:\n  cooldown: 300":                                                 `:2: remediation.cooldown: 300 has no unit; did you mean 300s or 300m?`,
		"remediation:\n  budget: many":                                                  `:2: remediation.budget: takes a whole number`,
		"remediation:\n  budget: -1":                                                    `:2: remediation.budget: takes a whole number`,
		"remediation:\n  max_concurrent_after_storm: 0":                                 `:2: remediation: max_concurrent_after_storm`,
		"remediation:\n  max_concurrent: 0":                                             `:2: remediation: max_concurrent`,
		"remediation:\n  remedies: [rest]":                                              `did you mean reset`,
		"remediation:\n  remedies:\n":                                                   `:2: remediation.remedies: is empty; write [] for none`,
		"remediation:\n  remedies: [fill-partition]":                                    `runs only from heal`,
		"remediation:\n  tables:\n  - match: 'logs_(eu'":                                `:3: remediation.tables.match: this value is not a table's name, a list, a glob or a regular expression`,
		"remediation:\n  tables:\n  - match: ''":                                        `:3: remediation.tables.match: is empty`,
		"remediation:\n  tables:\n  - budget: 1":                                        `:3: remediation.tables: needs match`,
		"kafka:\n  enabled: maybe":                                                      `:2: kafka.enabled: takes true or false`,
		"kafka:\n  clusters:\n  - sasl: {mechanism: plain}":                             `:3: kafka.clusters.sasl: needs mechanism, username and password_file`,
		"controller:\n  basic_auth: admin:hunter2":                                      `:2: controller.basic_auth: takes keys`,
		"controller:\n  basic_auth: {password:hunter2}":                                 `:2: controller.basic_auth: unknown key "password"`,
		"controller:\n  basic_auth: {username: a, password: hunter2, password_file: f}": `:2: controller: at most one of`,
		"slack: {}\nslack: {}":                                                          `:2: the key "slack" is already defined at line 1`,
		"slack: {}\n---\nkafka: {}":                                                     `:2: a second YAML document`,
		"slack:\n\twebhook_url_file: f":                                                 `line 2 is indented with a tab`,
		"```yaml\nslack: {}":                                                            `Markdown fence on line 1`,
		"kafka:\n  enabled:\u00a0true\n  clusters: []":                                  `line 2 has a non-breaking space`,
		"kafka:\n  enabled:\u00a0true":                                                  `line 2 has a non-breaking space`,
		"broker:\n  basic_auth: {password: hunter2}":                                    `:2: broker.basic_auth: needs username`,
	} {
		_, err := Load(write(t, t.TempDir(), "guard.yml", text))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "guard.yml") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q:\nhave %v\nwant %s", text, err, want)
		}
	}
}

func TestWhatIsPlainlyMeantIsTaken(t *testing.T) {
	c := load(t, t.TempDir(), "\ufeff"+strings.ReplaceAll(`---
controller:
kafka: {enabled: "true", clusters: {brokers: "a:9092, b:9092"}}
remediation:
  tables:
    - &strict {match: payments_REALTIME, remedies: validate, cooldown: 1.5h}
    - {<<: *strict, match: 'audit.*', remedies: []}
  budget: "5"
  replay_dedup: yes
`, "\n", "\r\n"))
	general := Default().Remediation.TableSettings
	general.Budget, general.ReplayDedup = 5, true
	payments := general
	payments.Remedies, payments.Cooldown = []Remedy{Validate}, model.Duration(90*time.Minute)
	audit := payments
	audit.Remedies = []Remedy{}
	for table, want := range map[string]TableSettings{"payments": payments, "audit_log": audit, "old_payments": general} {
		if diff := cmp.Diff(want, c.Remediation.For(table)); diff != "" {
			t.Error(table, diff)
		}
	}
	if clusters, err := c.Kafka.StreamClusters(); err != nil || !c.Kafka.Enabled || !cmp.Equal(clusters[0].Brokers, []string{"a:9092", "b:9092"}) {
		t.Errorf("%+v, %v", clusters, err)
	}
	for _, empty := range []string{"{}", "remediation:\ndiagnosis:\n"} {
		if c := load(t, t.TempDir(), empty); c.Remediation.MaxConcurrent != 2 || c.Diagnosis != Default().Diagnosis {
			t.Errorf("%q lost the defaults: %+v", empty, c)
		}
	}
}

func TestAMaxConcurrentThatIsSetHoldsAfterAStorm(t *testing.T) {
	for keys, want := range map[string]int{
		"budget: 1":                     24,
		"max_concurrent: 2":             2,
		"max_concurrent: 50":            50,
		"max_concurrent_after_storm: 8": 8,
		"max_concurrent: 1, max_concurrent_after_storm: 8": 8,
	} {
		if have := load(t, t.TempDir(), "remediation: {"+keys+"}").Remediation.MaxConcurrentAfterStorm; have != want {
			t.Errorf("%s gives %d, want %d", keys, have, want)
		}
	}
}

func authorization(t *testing.T, transport http.RoundTripper, err error) (header string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { header = r.Header.Get("Authorization") }))
	defer server.Close()
	resp, err := (&http.Client{Transport: transport}).Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	_ = resp.Body.Close()
	return header
}

func TestCredentialsFromTheEnvironment(t *testing.T) {
	t.Setenv("PINOT_BROKER_USER", "reader")
	t.Setenv("PINOT_BROKER_PASSWORD", "pw\n")
	for token, want := range map[string]string{"": "", "abc\n": "Bearer abc", "Bearer abc": "Bearer abc", "Basic YTpi": "Basic YTpi", "a:b": "Basic YTpi"} {
		t.Setenv("PINOT_CONTROLLER_AUTH_TOKEN", token)
		if transport, err := Default().ControllerTransport(); authorization(t, transport, err) != want {
			t.Errorf("%q: the controller does not get %q", token, want)
		}
		if transport, err := Default().BrokerTransport(); authorization(t, transport, err) != "Basic cmVhZGVyOnB3" {
			t.Error("the broker does not get its own credentials")
		}
	}
}

func TestSecretFilesAreReadAtEachUse(t *testing.T) {
	dir := t.TempDir()
	c := load(t, dir, "controller: {authorization: {credentials_file: secret}}\nwebhook: {key_file: secret}")
	if _, err := c.ControllerTransport(); err == nil {
		t.Error("a missing secret file passed")
	}
	write(t, dir, "secret", "first\n")
	transport, err := c.ControllerTransport()
	for _, secret := range []string{"first", "second"} {
		write(t, dir, "secret", secret+"\r\n")
		if key, _ := c.Webhook.Key(); key != secret || authorization(t, transport, err) != "Bearer "+secret {
			t.Errorf("%s is not in use", secret)
		}
	}
	write(t, dir, "secret", "\n")
	if key, err := c.Webhook.Key(); err == nil {
		t.Errorf("an empty file gave the key %q", key)
	}
}
