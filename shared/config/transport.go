package config

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"time"

	promconfig "github.com/prometheus/common/config"
)

const userAgent = "pinot-guard"

// A vault hands secrets to Prometheus's client, by reference. Left to itself, that client
// would send a file's bytes undecoded, and follow a redirect with an OAuth2 client secret.
type vault struct {
	sources map[string]secretSource
	err     error // of the first file that could not be read
}

type secretSource func(context.Context) (string, error)

func newVault() *vault { return &vault{sources: map[string]secretSource{}} }

// Fetch makes a vault a promconfig.SecretManager.
func (v *vault) Fetch(ctx context.Context, ref string) (string, error) {
	source, ok := v.sources[ref]
	if !ok {
		return "", fmt.Errorf("there is no secret for %s", quoted(ref))
	}
	return source(ctx)
}

// open reads the file once now. One that cannot be read would fail every request, and look like an outage.
func (v *vault) open(key, path string) secretSource {
	file := secretFile{key, path}
	_, err := file.read()
	v.err = cmp.Or(v.err, err)
	return func(context.Context) (string, error) { return file.read() }
}

// take puts a reference in the place of a file, if there is one.
func (v *vault) take(key string, path, ref *string) {
	if *path == "" {
		return
	}
	v.sources[key] = v.open(key, *path)
	*ref = key
	*path = ""
}

// either returns the secret of a file, if there is one, or else that of the config itself.
func (v *vault) either(key, path string, inline promconfig.Secret) secretSource {
	if path != "" {
		return v.open(key, path)
	}
	return func(context.Context) (string, error) { return string(inline), nil }
}

func (v *vault) takeTLS(settings *promconfig.TLSConfig) {
	v.take("tls_config.ca_file", &settings.CAFile, &settings.CARef)
	v.take("tls_config.cert_file", &settings.CertFile, &settings.CertRef)
	v.take("tls_config.key_file", &settings.KeyFile, &settings.KeyRef)
}

func (v *vault) basicAuth(login promconfig.BasicAuth) *promconfig.BasicAuth {
	v.take("basic_auth.username_file", &login.UsernameFile, &login.UsernameRef)
	v.take("basic_auth.password_file", &login.PasswordFile, &login.PasswordRef)
	return &login
}

func (v *vault) authorization(scheme string, token secretSource) *promconfig.Authorization {
	const ref = "authorization"
	v.sources[ref] = bare(scheme, token)
	return &promconfig.Authorization{Type: scheme, CredentialsRef: ref}
}

func bare(scheme string, source secretSource) secretSource {
	return func(ctx context.Context) (string, error) {
		token, err := source(ctx)
		return withoutScheme(scheme, token), err
	}
}

// takeHeaders returns the headers that come from files, and the settings of the others.
func (v *vault) takeHeaders(all promconfig.Headers) ([]fileHeader, *promconfig.Headers) {
	var fromFiles []fileHeader
	others := map[string]promconfig.Header{}
	for name, header := range all.Headers {
		for _, path := range header.Files {
			fromFiles = append(fromFiles, fileHeader{name, v.open("http_headers.files", path)})
		}
		header.Files = nil
		others[name] = header
	}
	return fromFiles, &promconfig.Headers{Headers: others}
}

func loadTLS(settings promconfig.TLSConfig) (*tls.Config, error) {
	v := newVault()
	v.takeTLS(&settings)
	if v.err != nil {
		return nil, v.err
	}
	return promconfig.NewTLSConfig(&settings, promconfig.WithSecretManager(v))
}

// transport follows no redirect, whatever follow_redirects says: only an http.Client could.
func transport(settings promconfig.HTTPClientConfig, name string, options ...promconfig.HTTPClientOption) (http.RoundTripper, error) {
	v := newVault()
	v.takeTLS(&settings.TLSConfig)
	switch {
	case settings.BasicAuth != nil:
		settings.BasicAuth = v.basicAuth(*settings.BasicAuth)
	case settings.Authorization != nil:
		given := settings.Authorization
		settings.Authorization = v.authorization(given.Type, v.either("authorization.credentials_file", given.CredentialsFile, given.Credentials))
	case settings.OAuth2 != nil:
		settings.Authorization = v.authorization("Bearer", v.issuedTokens(*settings.OAuth2))
		settings.OAuth2 = nil
	}
	var headers []fileHeader
	if settings.HTTPHeaders != nil {
		headers, settings.HTTPHeaders = v.takeHeaders(*settings.HTTPHeaders)
	}
	if v.err != nil {
		return nil, fmt.Errorf("%s: %w", name, v.err)
	}
	options = append(options, promconfig.WithUserAgent(userAgent), promconfig.WithSecretManager(v), promconfig.WithIdleConnTimeout(keepIdleFor))
	next, err := promconfig.NewRoundTripperFromConfig(settings, name, options...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &headerTransport{headers, next}, nil
}

// keepIdleFor outlasts the time between two polls. A burst's further connections, and their buffers, then go.
const keepIdleFor = 30 * time.Second

type fileHeader struct {
	name  string
	value secretSource
}

// A headerTransport adds the headers that come from files, for which Prometheus's client takes no reference.
type headerTransport struct {
	headers []fileHeader
	next    http.RoundTripper
}

func (t *headerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for _, header := range t.headers {
		value, err := header.value(request.Context())
		if err != nil {
			return nil, err
		}
		request.Header.Add(header.name, value)
	}
	return t.next.RoundTrip(request)
}

func (t *headerTransport) CloseIdleConnections() {
	(&http.Client{Transport: t.next}).CloseIdleConnections()
}
