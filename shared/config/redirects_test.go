package config

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// redirector returns the address of a server that points to another, which nothing may reach.
func redirector(t *testing.T, status int) string {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Errorf("a %d was followed", status) }))
	t.Cleanup(elsewhere.Close)
	server := httptest.NewServer(http.RedirectHandler(elsewhere.URL, status))
	t.Cleanup(server.Close)
	return server.URL
}

func writeSigningKey(t *testing.T, dir string) (string, *rsa.PublicKey) {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	must(t, err)
	text := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	return write(t, dir, "signing.pem", "\ufeff"+string(text)), &key.PublicKey
}

func TestNoRequestForATokenFollowsARedirect(t *testing.T) {
	b := startLoginBroker(t)
	write(t, b.dir, "secret", "QQQQ")
	keyFile, _ := writeSigningKey(t, b.dir)
	for _, status := range []int{http.StatusFound, http.StatusTemporaryRedirect, http.StatusPermanentRedirect} {
		address := redirector(t, status)
		client := "client_id: a, token_url: '" + address + "', "
		errs := []error{connect(t, b.pool("mechanism: OAUTHBEARER, oauth2: {"+client+"client_secret_file: secret}"), b.address)}
		for _, grant := range []string{"client_secret_file: secret", "grant_type: '" + jwtBearerGrant + "', client_certificate_key_file: " + keyFile} {
			transport, err := load(t, b.dir, "controller: {follow_redirects: true, oauth2: {"+client+grant+"}}").ControllerTransport()
			must(t, err)
			response, err := (&http.Client{Transport: transport}).Get(address)
			if err == nil {
				must(t, response.Body.Close())
			}
			errs = append(errs, err)
		}
		for _, err := range errs {
			if !strings.Contains(fmt.Sprint(err), fmt.Sprint("token_url answered ", status)) {
				t.Error(err)
			}
		}
	}
}

func TestFollowRedirectsHasNoEffect(t *testing.T) {
	transport, err := load(t, t.TempDir(), "controller: {follow_redirects: true, http_headers: {X-Key: {secrets: [QQQQ]}}}").ControllerTransport()
	must(t, err)
	address, err := url.Parse(redirector(t, http.StatusTemporaryRedirect))
	must(t, err)
	client, err := pinot.NewClient(pinot.Options{Controllers: []*url.URL{address}, ControllerTransport: transport})
	must(t, err)
	if _, err := client.SessionOf(t.Context(), "server"); !strings.Contains(fmt.Sprint(err), "307") {
		t.Error(err)
	}
}

func TestTheAWSSDKFollowsNoRedirect(t *testing.T) {
	b := startLoginBroker(t)
	address := redirector(t, http.StatusTemporaryRedirect)
	for want, environment := range map[string]map[string]string{
		"a redirect, which is not followed": {"AWS_CONTAINER_CREDENTIALS_FULL_URI": address, "AWS_CONTAINER_AUTHORIZATION_TOKEN": "QQQQ"},
		"StatusCode: 307":                   {"AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/guard", "AWS_WEB_IDENTITY_TOKEN_FILE": write(t, b.dir, "identity", "QQQQ")},
	} {
		isolateAWS(t)
		t.Setenv("AWS_ENDPOINT_URL_STS", address)
		for name, value := range environment {
			t.Setenv(name, value)
		}
		if err := connect(t, b.pool("mechanism: AWS_MSK_IAM"), b.address); !strings.Contains(fmt.Sprint(err), want) {
			t.Error(err)
		}
	}
}

func TestATokenForASignedAssertion(t *testing.T) {
	dir := t.TempDir()
	keyFile, public := writeSigningKey(t, dir)
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		claims := jwt.MapClaims{}
		token, err := jwt.ParseWithClaims(r.FormValue("assertion"), claims, func(*jwt.Token) (any, error) { return public, nil })
		if err != nil {
			t.Error(err)
			return
		}
		seen := fmt.Sprintln(token.Method.Alg(), token.Header["kid"], claims["iss"], claims["sub"], claims["aud"], claims["team"], claims["scope"], r.FormValue("extra"))
		fmt.Fprintf(w, `{"access_token": %q}`, seen[:len(seen)-1])
	}))
	defer issuer.Close()
	transport, err := load(t, dir, fmt.Sprintf("controller: {oauth2: {grant_type: '%s', token_url: '%s', client_certificate_key_file: %s, client_id: guard, "+
		"client_certificate_key_id: one, signature_algorithm: RS384, audience: pinot, claims: {team: data}, scopes: [read], endpoint_params: {extra: more}}}",
		jwtBearerGrant, issuer.URL, keyFile)).ControllerTransport()
	if have := authorization(t, transport, err); have != "Bearer RS384 one guard guard pinot data read more" {
		t.Error(have)
	}
}
