package config

import (
	"errors"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/shared/stream"
)

func TestMistakesInAKafkaCluster(t *testing.T) {
	const bearer = "sasl: {mechanism: OAUTHBEARER, "
	const client = "client_id: a, client_secret_file: f"
	for _, c := range []struct{ keys, want string }{
		{"enabled: never", "kafka.clusters.enabled: takes true or false"},
		{"sasl: {username: a}", "needs mechanism: one of PLAIN"},
		{"sasl: {mechanism: gssapi}", "no Kerberos login; to leave this cluster out, write enabled: false"},
		{"sasl: {mechanism: AWS-MSK-IAM}", "did you mean AWS_MSK_IAM"},
		{"sasl: {mechanism: AWS_MSK_IAM}", "add tls: true"},
		{"tls: true, sasl: {mechanism: AWS_MSK_IAM, username: a}", "username does not go with AWS_MSK_IAM, which takes aws_profile"},
		{"sasl: {mechanism: PLAIN, username: a, password_file: f, token_file: f}", "token_file does not go with PLAIN"},
		{"sasl: {mechanism: OAUTHBEARER}", "needs token_file or oauth2"},
		{bearer + "token: hunter2}", `unknown key "token"`},
		{bearer + "token_file: f, oauth2: {token_url: 'https://a', " + client + "}}", "not both"},
		{bearer + "token_file: f, extensions: hunter2}", "extensions: takes names with one value each"},
		{bearer + "token_file: f, extensions: {pool_id: a}}", "has only letters"},
		{bearer + "token_file: f, extensions: {pool: ''}}", "the extension \"pool\" needs a value"},
		{bearer + "oauth2: {client_id: a}}", "sasl.oauth2: needs token_url, client_id and client_secret_file"},
		{bearer + "oauth2: {client_secret: hunter2}}", `unknown key "client_secret"`},
		{bearer + "oauth2: {token_url: issuer/token, " + client + "}}", "token_url is not an address"},
		{bearer + "oauth2: {token_url: 'https://a:hunter2@b', " + client + "}}", "token_url has a login in it"},
		{bearer + "oauth2: {token_url: 'https://a', no_proxy: b, " + client + "}}", "no_proxy"},
		{"tls_config: {cert_file: f}", "key_file must be configured"},
	} {
		_, err := Load(write(t, t.TempDir(), "guard.yml", "kafka:\n  clusters:\n  - {"+c.keys+"}"))
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "guard.yml:3:") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s:\nhave %v\nwant %s", c.keys, err, c.want)
		}
	}
}

func TestWhatIsMissingShowsAtTheStart(t *testing.T) {
	isolateAWS(t)
	for _, keys := range []string{
		"sasl: {mechanism: PLAIN, username: a, password_file: absent}",
		"sasl: {mechanism: OAUTHBEARER, token_file: absent}",
		"sasl: {mechanism: OAUTHBEARER, oauth2: {token_url: 'https://a', client_id: a, client_secret_file: absent}}",
		"tls: true, sasl: {mechanism: AWS_MSK_IAM, aws_profile: absent}",
		"tls_config: {ca_file: absent}",
	} {
		_, err := load(t, t.TempDir(), "kafka: {clusters: [{brokers: a, "+keys+"}]}").Kafka.StreamClusters()
		if err == nil || !strings.Contains(err.Error(), "absent") {
			t.Errorf("%s: %v", keys, err)
		}
		// A cluster that is left out needs none of it.
		if _, err := poolOf(t, t.TempDir(), "enabled: false, "+keys).Options("a:9092"); !errors.Is(err, stream.ErrLeftOut) {
			t.Errorf("%s: %v", keys, err)
		}
	}
	if poolOf(t, t.TempDir(), "enabled: true").LeftOut("a:9092") {
		t.Error("enabled: true leaves a cluster out")
	}
}

// poolOf takes the keys of an entry of kafka.clusters.
func poolOf(t *testing.T, dir, keys string) *stream.Pool {
	t.Helper()
	clusters, err := load(t, dir, "kafka: {clusters: [{"+keys+"}]}").Kafka.StreamClusters()
	must(t, err)
	pool := stream.NewPool(clusters)
	t.Cleanup(pool.Close)
	return pool
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
