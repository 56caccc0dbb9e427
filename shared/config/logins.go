package config

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net/url"
	"strings"

	promconfig "github.com/prometheus/common/config"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/pinot-guard/pinot-guard/internal/kafkaauth"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// StreamClusters returns the Kafka clusters in the form that stream.NewPool takes.
// It reads each file once, because one that cannot be read would fail every login, and look like an outage.
func (k Kafka) StreamClusters() ([]stream.Cluster, error) {
	var clusters []stream.Cluster
	for _, c := range k.Clusters {
		cluster, err := c.streamCluster()
		if err != nil {
			return nil, fmt.Errorf("kafka.clusters: %w", err)
		}
		clusters = append(clusters, cluster)
	}
	return clusters, nil
}

func (c *KafkaCluster) streamCluster() (cluster stream.Cluster, err error) {
	cluster = stream.Cluster{Match: c.Match.re, LeftOut: c.leftOut()}
	if cluster.LeftOut {
		return cluster, nil
	}
	for _, list := range c.Brokers {
		cluster.Brokers = append(cluster.Brokers, strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })...)
	}
	if c.usesTLS() {
		// A tls.Config reads the client's certificate again, but keeps its CA.
		settings := cmp.Or(c.TLSConfig, &promconfig.TLSConfig{})
		cluster.LoadTLS = func() (*tls.Config, error) { return promconfig.NewTLSConfig(settings) }
		cluster.TLS, err = cluster.LoadTLS()
	}
	if c.SASL != nil && err == nil {
		cluster.SASL, err = c.SASL.mechanism()
	}
	return cluster, err
}

func (s *SASL) mechanism() (sasl.Mechanism, error) {
	switch s.Mechanism {
	case AWSMSKIAM:
		return kafkaauth.MSKIAM(s.AWSProfile)
	case OAuthBearer:
		return s.bearerMechanism()
	}
	_, err := secret(s.PasswordFile, "")
	return s.passwordMechanism(), err
}

func (s *SASL) passwordMechanism() sasl.Mechanism {
	login := func(context.Context) (scram.Auth, error) {
		password, err := secret(s.PasswordFile, "")
		return scram.Auth{User: s.Username, Pass: password}, err
	}
	switch s.Mechanism {
	case ScramSHA256:
		return scram.Sha256(login)
	case ScramSHA512:
		return scram.Sha512(login)
	}
	return plain.Plain(func(ctx context.Context) (plain.Auth, error) {
		auth, err := login(ctx)
		return plain.Auth{User: auth.User, Pass: auth.Pass}, err
	})
}

func (s *SASL) bearerMechanism() (sasl.Mechanism, error) {
	source, err := s.tokenSource()
	if err != nil {
		return nil, err
	}
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		token, err := source(ctx)
		return oauth.Auth{Token: token, Extensions: s.extensions()}, err
	}), nil
}

type tokenSource func(context.Context) (string, error)

func (s *SASL) tokenSource() (tokenSource, error) {
	if s.OAuth2 != nil {
		return s.OAuth2.tokenSource()
	}
	_, err := secret(s.TokenFile, "")
	return func(context.Context) (string, error) {
		token, err := secret(s.TokenFile, "")
		return strings.TrimPrefix(token, "Bearer "), err
	}, err
}

func (o *OAuth2) tokenSource() (tokenSource, error) {
	readSecret := func() (string, error) { return secret(o.ClientSecretFile, "") }
	if _, err := readSecret(); err != nil {
		return nil, err
	}
	// Redirects are not followed: they would take the secret elsewhere. Tokens are asked for too seldom to keep a connection.
	settings := promconfig.HTTPClientConfig{TLSConfig: o.TLSConfig, ProxyConfig: o.Proxy}
	client, err := promconfig.NewClientFromConfig(settings, "oauth2", promconfig.WithUserAgent("pinot-guard"), promconfig.WithKeepAlivesDisabled())
	if err != nil {
		return nil, fmt.Errorf("oauth2: %w", err)
	}
	parameters := url.Values{}
	for name, value := range o.EndpointParams {
		parameters.Set(name, value)
	}
	credentials := &kafkaauth.ClientCredentials{
		Config: clientcredentials.Config{TokenURL: o.TokenURL, ClientID: o.ClientID, Scopes: o.Scopes, EndpointParams: parameters},
		Secret: readSecret,
		Client: client,
	}
	return credentials.Token, nil
}
