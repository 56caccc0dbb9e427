package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/certtest"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// everyLogin has the keys of a cluster for each kind of login. loginFiles makes their files.
var everyLogin = []string{
	"sasl: {mechanism: PLAIN, username: a, password_file: secret}",
	"sasl: {mechanism: SCRAM-SHA-256, username: a, password_file: secret}",
	"sasl: {mechanism: SCRAM-SHA-512, username: a, password_file: secret}",
	"sasl: {mechanism: OAUTHBEARER, token_file: secret}",
	"sasl: {mechanism: OAUTHBEARER, oauth2: {token_url: 'http://127.0.0.1:1', client_id: a, client_secret_file: secret}}",
	"tls: true, sasl: {mechanism: AWS_MSK_IAM}",
	"tls_config: {cert_file: cert.pem, key_file: key.pem}",
}

func loginFiles(t *testing.T) string {
	isolateAWS(t)
	dir := t.TempDir()
	identity := certtest.NewCA(t).Issue(t, "guard")
	write(t, dir, "secret", "QQQQ")
	write(t, dir, "cert.pem", identity.Cert)
	write(t, dir, "key.pem", identity.Key)
	return dir
}

func TestALoginNeedsAnAddress(t *testing.T) {
	dir := t.TempDir()
	matches := []string{
		"", ".*", ".+", "^.*$", "(?s).*", `\S+`, "[^,]+", ".*,.*", `.*:9093`, `.*:\d+`, `.*:1909[2-4]`, `[\w.-]+:9093`, `\w+:9093`, `.*\.com:9093`,
		`[\d.]+:9093`, ".*kafka.*", "ours:9093|.*", "(.*:9094|ours:9093)", "SSL://.*", `\$\{KAFKA\}`,
		"kafka.*", "b-.*:9093", ".*prod.*", `kafka-[a-z0-9.]+:9093`, `.*\.amazonaws\.com:9098`,
	}
	for _, login := range append(everyLogin, "tls_config: {cert: a, key: b}") {
		for _, match := range matches {
			keys := login
			if match != "" {
				keys += ", match: '" + match + "'"
			}
			_, err := Load(write(t, dir, "guard.yml", "kafka:\n  clusters:\n  - {"+keys+"}"))
			if text := fmt.Sprint(err); !strings.Contains(text, "guard.yml:3: kafka.clusters: has a login") || !strings.Contains(text, "brokers: [") {
				t.Errorf("%s: %v", keys, err)
			}
			load(t, dir, "kafka: {clusters: [{brokers: [ours:9093], "+keys+"}]}")
		}
	}
}

// seedsOf tells where a client would connect, and connects nowhere.
func seedsOf(t *testing.T, pool *stream.Pool, list string) string {
	options, err := pool.Options(list)
	if err != nil {
		return err.Error()
	}
	client, err := kgo.NewClient(options...)
	must(t, err)
	defer client.Close()
	seeds := strings.Join(client.OptValue(kgo.SeedBrokers).([]string), " ")
	if hasNeitherTLSNorSASL := len(options) == 3; hasNeitherTLSNorSASL {
		return "plain " + seeds
	}
	return seeds
}

func TestALoginGoesOnlyToAddressesThatMatchOneByOne(t *testing.T) {
	const noAddress = "match fits none of these addresses"
	const placeholder = "name them under kafka.clusters"
	dir := loginFiles(t)
	for _, c := range []struct{ match, list, want string }{
		{`.*ours:9093`, "other:9093,ours:9093", "ours:9093"},
		{`.*ours:9093`, "a.ours:9093, other:9093 ,SSL://b.ours:9093,", "a.ours:9093 b.ours:9093"},
		{`ours:9093.*`, "ours:9093,other:9093", "ours:9093"},
		{`ours:9093,.*`, "ours:9093,other:9093", "ours:9093"},
		{`ours:9093(,.*)?`, "ours:9093,other:9093", "ours:9093"},
		{`a:9093,b:9093`, "a:9093,b:9093", "a:9093 b:9093"},
		{`^a:9093, b:9093$`, "b:9093,other:9093,a:9093", "b:9093 a:9093"},
		{`(k-\d{1,2}:9093,?)+`, "k-1:9093,k-22:9093", "k-1:9093 k-22:9093"},
		{`SASL_SSL://ours:9093`, "SASL_SSL://ours:9093", "ours:9093"},
		{`\[::1\]:9093`, "[::1]:9093,other:9093", "[::1]:9093"},
		{`b-\d+\.x\.amazonaws\.com:9098`, "other:9098,b-1.x.amazonaws.com:9098", "b-1.x.amazonaws.com:9098"},

		{`k-.*\.ours:9093`, "k-1.other:9093,x.ours:9093", noAddress},
		{`k-.*\.ours:9093`, "k-://other.ours:9093", noAddress},
		{`.*ours:9093`, "other:9093 ours:9093", noAddress},
		{`.*ours:9093`, "other:9093;ours:9093", noAddress},
		{`.*ours:9093`, "other/ours:9093", noAddress},
		{`.*ours:9093.*`, "ours:9093://other:9093", noAddress},
		{`kafka.ours.com:9093`, "kafka-ours.com:9093", noAddress},
		{`.*ours:9093.*`, "${A:x:1,ours:9093,y:1}", placeholder},

		{`ours:9093`, "ours.:9093", "plain ours.:9093"},
		{`ours:9093`, "ours.other:9093", "plain ours.other:9093"},
		{`ours:9093`, "ours:90931", "plain ours:90931"},
	} {
		for _, login := range everyLogin {
			have := seedsOf(t, poolOf(t, dir, "match: '"+c.match+"', "+login), c.list)
			isRefusal := c.want == noAddress || c.want == placeholder
			if isRight := have == c.want || isRefusal && strings.Contains(have, c.want); !isRight {
				t.Errorf("match %s, list %s, %s:\nhave %s\nwant %s", c.match, c.list, login, have, c.want)
			}
		}
	}
}

func TestBrokersTakeThePlaceOfAnyList(t *testing.T) {
	dir := loginFiles(t)
	for keys, list := range map[string]string{"": "other:9093", `match: '\$\{K\}', `: "${K}", "match: '.*', ": "", "match: '.*ours:1', ": "other:1,ours:1"} {
		if have := seedsOf(t, poolOf(t, dir, keys+"brokers: ['SSL://a:9093, b:9093'], "+everyLogin[0]), list); have != "a:9093 b:9093" {
			t.Errorf("%s%s: %s", keys, list, have)
		}
	}
}

func TestAClusterThatIsLeftOutIsSoAnywhereInAList(t *testing.T) {
	if !poolOf(t, t.TempDir(), "match: 'legacy.*', enabled: false").LeftOut("new:9092,legacy-0:9092") {
		t.Error("the cluster is contacted")
	}
}
