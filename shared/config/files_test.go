package config

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/pinot-guard/pinot-guard/internal/certtest"
)

// savings are the ways in which editors and shells save a text.
var savings = map[string]func(string) string{
	"clean":             func(text string) string { return text },
	"CRLF":              withCRLF,
	"UTF-8 with a mark": func(text string) string { return "\ufeff" + withCRLF(text) },
	"UTF-16LE":          inUTF16(unicode.LittleEndian, unicode.UseBOM),
	"UTF-16BE":          inUTF16(unicode.BigEndian, unicode.UseBOM),
}

func withCRLF(text string) string { return strings.ReplaceAll(text+"\n", "\n", "\r\n") }

func inUTF16(order unicode.Endianness, mark unicode.BOMPolicy) func(string) string {
	return func(text string) string {
		encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(withCRLF(text)) // a wrong result fails the test
		return encoded
	}
}

// Each saving has another secret, and goes to the same transport, so this also shows rotation.
func TestEverySavingOfAFileSendsTheSameHeader(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, isBasic := r.BasicAuth()
		switch {
		case r.URL.Path == "/token":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"access_token": "for-%s", "expires_in": 3600}`, password)
		case isBasic:
			w.Header().Set("Seen", user+":"+password)
		default:
			w.Header().Set("Seen", r.Header.Get("Authorization")+strings.Join(r.Header.Values("X-Key"), " "))
		}
	}))
	defer server.Close()
	for _, c := range []struct{ keys, saved, want string }{
		{"basic_auth: {username_file: secret, password_file: secret}", "é@", "é@:é@"},
		{"basic_auth: {username: a, password_file: secret}", "Bearer @", "a:Bearer @"},
		{"authorization: {credentials_file: secret}", "@", "Bearer @"},
		{"authorization: {credentials_file: secret}", "Bearer @", "Bearer @"},
		{"authorization: {type: Token, credentials_file: secret}", "token  @", "Token @"},
		{"bearer_token_file: secret", "bearer @", "Bearer @"},
		{"http_headers: {X-Key: {values: [a], files: [secret]}}", "@", "@ a"},
		{"oauth2: {client_id: a, client_secret_file: secret, token_url: '" + server.URL + "/token'}", "@", "Bearer for-@"},
	} {
		dir := t.TempDir()
		write(t, dir, "secret", "first")
		settings := load(t, dir, fmt.Sprintf("controller: {%s}\nbroker: {%[1]s}\nremediation: {restart: {webhook: {url: 'http://a', http_config: {%[1]s}}}}", c.keys))
		for _, newTransport := range []func() (http.RoundTripper, error){settings.ControllerTransport, settings.BrokerTransport, settings.Remediation.Restart.Webhook.Transport} {
			transport, err := newTransport()
			must(t, err)
			for name, save := range savings {
				secret := strings.ReplaceAll(name, " ", "")
				write(t, dir, "secret", save(strings.ReplaceAll(c.saved, "@", secret)))
				response, err := (&http.Client{Transport: transport}).Get(server.URL)
				must(t, err)
				must(t, response.Body.Close())
				if have, want := response.Header.Get("Seen"), strings.ReplaceAll(c.want, "@", secret); have != want {
					t.Errorf("%s, %s: have %q, want %q", c.keys, name, have, want)
				}
			}
		}
	}
}

func TestEverySavingOfOurOwnFiles(t *testing.T) {
	b := startLoginBroker(t)
	c := load(t, b.dir, "webhook: {key_file: token, read_key_file: token}\nslack: {webhook_url_file: url}\nremediation: {restart: {webhook: {url_file: url}}}")
	for name, save := range savings {
		write(t, b.dir, "token", save("Bearer key"))
		write(t, b.dir, "password", save("pässword"))
		write(t, b.dir, "url", save("https://a/b"))
		have := fmt.Sprint(c.Webhook.Key()) + fmt.Sprint(c.Webhook.ReadKey()) + fmt.Sprint(c.Slack.URL()) + fmt.Sprint(c.Remediation.Restart.Webhook.Address())
		if have != "key<nil>key<nil>https://a/b<nil>https://a/b<nil>" {
			t.Errorf("%s: %q", name, have)
		}
		b.wantLogin(b.pool("mechanism: OAUTHBEARER, token_file: token"), "auth=Bearer key\x01")
		b.wantLogin(b.pool("mechanism: PLAIN, username: a, password_file: password"), "\x00a\x00pässword")
	}
}

func TestEverySavingOfACertificate(t *testing.T) {
	ca := certtest.NewCA(t)
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.TLS = serverTLS(t, ca)
	server.TLS.ClientAuth = tls.RequireAndVerifyClientCert
	server.TLS.ClientCAs = x509.NewCertPool()
	server.TLS.ClientCAs.AppendCertsFromPEM([]byte(ca.Cert))
	server.StartTLS()
	defer server.Close()
	const files = "tls_config: {ca_file: ca.pem, cert_file: cert.pem, key_file: key.pem}"
	identity := ca.Issue(t, "guard")
	for _, save := range savings {
		dir := t.TempDir()
		write(t, dir, "ca.pem", save(ca.Cert))
		write(t, dir, "cert.pem", save(identity.Cert))
		write(t, dir, "key.pem", save(identity.Key))
		c := load(t, dir, "controller: {"+files+"}\nkafka: {clusters: {brokers: a, "+files+"}}")
		_, err := c.Kafka.StreamClusters()
		must(t, err)
		transport, err := c.ControllerTransport()
		must(t, err)
		response, err := (&http.Client{Transport: transport}).Get(server.URL)
		must(t, err)
		must(t, response.Body.Close())
	}
}

func TestAFileThatIsNoTextIsRefusedAtTheStart(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "secret", inUTF16(unicode.LittleEndian, unicode.IgnoreBOM)("password"))
	_, err := load(t, dir, "controller: {authorization: {credentials_file: secret}}").ControllerTransport()
	if !strings.Contains(fmt.Sprint(err), "save it as UTF-8") {
		t.Error(err)
	}
}
