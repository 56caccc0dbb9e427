package config

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"

	promconfig "github.com/prometheus/common/config"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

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
	cluster = stream.Cluster{Match: c.Match.re, MatchAddress: c.Match.addresses(c.logsIn() && len(c.Brokers) == 0 && !c.leftOut()), LeftOut: c.leftOut()}
	if cluster.LeftOut {
		return cluster, nil
	}
	cluster.Brokers = c.seeds()
	if c.usesTLS() {
		// A tls.Config reads the client's certificate again, but keeps its CA.
		settings := cmp.Or(c.TLSConfig, &promconfig.TLSConfig{})
		cluster.LoadTLS = func() (*tls.Config, error) { return loadTLS(*settings) }
		cluster.TLS, err = cluster.LoadTLS()
	}
	if c.SASL != nil && err == nil {
		cluster.SASL, err = c.SASL.mechanism()
	}
	return cluster, err
}

func (s *SASL) mechanism() (sasl.Mechanism, error) {
	v := newVault()
	var mechanism sasl.Mechanism
	switch {
	case s.Mechanism == AWSMSKIAM:
		return s.iamMechanism()
	case s.OAuth2 != nil:
		mechanism = s.bearerMechanism(v.issuedTokens(s.OAuth2.settings()))
	case s.Mechanism == OAuthBearer:
		mechanism = s.bearerMechanism(bare("Bearer", v.open("sasl.token_file", s.TokenFile)))
	default:
		mechanism = s.passwordMechanism(v.open("sasl.password_file", s.PasswordFile))
	}
	return mechanism, v.err
}

func (s *SASL) iamMechanism() (sasl.Mechanism, error) {
	mechanism, err := kafkaauth.MSKIAM(s.AWSProfile)
	if err != nil {
		return nil, withoutValue(err, s.AWSProfile)
	}
	return mechanism, nil
}

func (s *SASL) passwordMechanism(source secretSource) sasl.Mechanism {
	login := func(ctx context.Context) (scram.Auth, error) {
		password, err := source(ctx)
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

func (s *SASL) bearerMechanism(source secretSource) sasl.Mechanism {
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		token, err := source(ctx)
		return oauth.Auth{Token: token, Extensions: s.extensions()}, err
	})
}

func (o *OAuth2) settings() promconfig.OAuth2 {
	return promconfig.OAuth2{
		TokenURL:         o.TokenURL,
		ClientID:         o.ClientID,
		ClientSecretFile: o.ClientSecretFile,
		Scopes:           o.Scopes,
		EndpointParams:   o.EndpointParams,
		TLSConfig:        o.TLSConfig,
		ProxyConfig:      o.Proxy,
	}
}
