//go:build e2e

package kafkalogin

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/pinot-guard/pinot-guard/internal/certtest"
)

const password = "the-right-password"

var scramMechanisms = []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512}

func (b *broker) addLoginUsers(t *testing.T) {
	for _, mechanism := range scramMechanisms {
		name := mechanism.String()
		altered, err := b.admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: name, Mechanism: mechanism, Iterations: 4096, Password: password}})
		must(t, err)
		must(t, altered.Error())
		b.grant(t, name, backfillACLs)
	}
	b.grant(t, "oauth2", backfillACLs)
	b.grant(t, "certified", backfillACLs)
}

func (b *broker) testSCRAM(t *testing.T) {
	for _, mechanism := range scramMechanisms {
		u := b.saslUser(t, fmt.Sprintf("mechanism: %s, username: %[1]s, password_file: password", mechanism))
		u.write("password", "a-wrong-password")
		pool := u.pool()
		wantError(t, u.look(pool), "SASL_AUTHENTICATION_FAILED")
		u.write("password", password)
		must(t, u.look(pool))
		must(t, u.backfill(mechanism.String()))
	}
}

func (b *broker) testTokenFile(t *testing.T) {
	u := b.tokenUser(t, "reader")
	u.write("token", unsignedToken("reader", -time.Hour))
	pool := u.pool()
	wantError(t, u.look(pool), "SASL_AUTHENTICATION_FAILED")
	u.write("token", unsignedToken("reader", time.Hour))
	must(t, u.look(pool))

	// An open connection reads the file again when its session ends.
	u.write("token", unsignedToken("reader", -time.Hour))
	await(t, func() error {
		if err := u.look(pool); !errors.Is(err, kerr.SaslAuthenticationFailed) {
			return errors.Join(errors.New("the expired token is not refused"), err)
		}
		return nil
	})
}

func (b *broker) testClientCredentials(t *testing.T) {
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, secret, _ := r.BasicAuth()
		if secret != password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		// The token outlives expires_in, because Kafka refuses a second login within a second, which a nearly expired token brings on.
		fmt.Fprintf(w, `{"access_token": %q, "expires_in": 3}`, unsignedToken(id, 6*time.Second))
	}))
	defer issuer.Close()
	u := b.saslUser(t, fmt.Sprintf("mechanism: OAUTHBEARER, extensions: {logicalCluster: one}, "+
		"oauth2: {token_url: '%s', client_id: oauth2, client_secret_file: secret}", issuer.URL))
	u.write("secret", password)
	pool := u.pool()
	// No look fails while sessions end, and the first token expires.
	for end := time.Now().Add(8 * time.Second); time.Now().Before(end); {
		must(t, u.look(pool))
	}
	must(t, u.backfill("oauth2"))
}

func (b *broker) testMutualTLS(t *testing.T) {
	anonymous := b.newUser(t, fmt.Sprintf("brokers: '%s', tls_config: {ca_file: ca.pem}", b.mutual))
	wantError(t, anonymous.look(anonymous.pool()), "read the offsets")

	u := b.newUser(t, fmt.Sprintf("brokers: '%s', tls_config: {ca_file: ca.pem, cert_file: cert.pem, key_file: key.pem}", b.mutual))
	install := func(identity certtest.Identity) {
		u.write("cert.pem", identity.Cert)
		u.write("key.pem", identity.Key)
	}
	install(certtest.NewCA(t).Issue(t, "certified"))
	pool := u.pool()
	wantError(t, u.look(pool), "read the offsets")
	install(b.ca.Issue(t, "certified"))
	must(t, u.look(pool))
	must(t, u.backfill("certified"))
}
