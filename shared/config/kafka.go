package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	promconfig "github.com/prometheus/common/config"

	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// Kafka says how to reach the streams, if they are to be read at all.
type Kafka struct {
	Enabled  bool           `yaml:"enabled"`
	Clusters []KafkaCluster `yaml:"clusters"`
}

func (k *Kafka) validate() error {
	for i, cluster := range k.Clusters {
		if isLast := i == len(k.Clusters)-1; cluster.Match.fitsEveryList() && !isLast {
			return fmt.Errorf("entry %d of clusters is for every table, so those after it would never apply; give it a match, or put it last", i+1)
		}
		shadows := func(earlier KafkaCluster) bool { return earlier.Match.covers(cluster.Match) }
		if j := slices.IndexFunc(k.Clusters[:i], shadows); j >= 0 {
			return fmt.Errorf("entry %d of clusters would never apply, because the match of entry %d fits the same brokers; put the narrower one first", i+1, j+1)
		}
	}
	return nil
}

// KafkaCluster applies to the tables whose broker list matches, as a whole or in one of its addresses.
type KafkaCluster struct {
	Match     Pattern               `yaml:"match"`
	Brokers   []string              `yaml:"brokers"`
	TLS       bool                  `yaml:"tls"`
	TLSConfig *promconfig.TLSConfig `yaml:"tls_config"` // implies TLS
	SASL      *SASL                 `yaml:"sasl"`
	Enabled   *bool                 `yaml:"enabled"` // false leaves the cluster out; nil is true
}

func (c *KafkaCluster) leftOut() bool { return c.Enabled != nil && !*c.Enabled }

func (c *KafkaCluster) usesTLS() bool { return c.TLS || c.TLSConfig != nil }

func (c *KafkaCluster) logsIn() bool {
	hasCertificate := c.TLSConfig != nil && (c.TLSConfig.Cert != "" || c.TLSConfig.CertFile != "")
	return c.SASL != nil || hasCertificate
}

// seeds takes an item of brokers that is itself a list.
func (c *KafkaCluster) seeds() []string {
	return stream.Addresses(strings.ReplaceAll(strings.Join(c.Brokers, ","), " ", ","))
}

func (c *KafkaCluster) validate() error {
	usesIAM := c.SASL != nil && c.SASL.Mechanism == AWSMSKIAM
	seeds := c.seeds()
	isMalformed := func(address string) bool { return !stream.IsAddress(address) }
	namesAddresses := len(seeds) > 0 || c.Match.addresses(true) != nil
	switch {
	case usesIAM && !c.usesTLS():
		return errors.New("MSK takes AWS_MSK_IAM only over TLS; add tls: true")
	case c.Brokers != nil && (len(seeds) == 0 || slices.ContainsFunc(seeds, isMalformed)):
		return errors.New("brokers takes one or more addresses, such as brokers: [kafka-0.example.com:9093]")
	case c.logsIn() && !c.leftOut() && !namesAddresses:
		return errors.New("has a login, but no address to send it to; a placeholder gives none, nor does a match that fits a stranger's host. " +
			`Add a line with your brokers, such as brokers: [kafka-0.example.com:9093], or match: 'kafka-\d+\.example\.com:9093'`)
	}
	return nil
}

// A Mechanism is a way to log in to Kafka.
type Mechanism string

// The mechanisms.
const (
	Plain       Mechanism = "PLAIN"
	ScramSHA256 Mechanism = "SCRAM-SHA-256"
	ScramSHA512 Mechanism = "SCRAM-SHA-512"
	OAuthBearer Mechanism = "OAUTHBEARER"
	AWSMSKIAM   Mechanism = "AWS_MSK_IAM"
)

// UnmarshalText takes a mechanism in either case.
func (m *Mechanism) UnmarshalText(text []byte) (err error) {
	name := strings.ToUpper(string(text))
	if name == "GSSAPI" || name == "KERBEROS" {
		return errors.New("there is no Kerberos login; to leave this cluster out, write enabled: false in place of sasl")
	}
	*m, err = oneOf(name, Plain, ScramSHA256, ScramSHA512, OAuthBearer, AWSMSKIAM)
	return err
}

// keys returns the keys of sasl that go with a mechanism.
func (m Mechanism) keys() []string {
	switch m {
	case OAuthBearer:
		return []string{"token_file", "oauth2", "extensions"}
	case AWSMSKIAM:
		return []string{"aws_profile"}
	}
	return []string{"username", "password_file"}
}

// SASL is a Kafka login.
type SASL struct {
	Mechanism Mechanism `yaml:"mechanism"`

	Username     string `yaml:"username"`
	PasswordFile string `yaml:"password_file"`

	TokenFile  string      `yaml:"token_file"`
	OAuth2     *OAuth2     `yaml:"oauth2"`
	Extensions *Parameters `yaml:"extensions"` // a pointer, so that SASL can be compared

	AWSProfile string `yaml:"aws_profile"`
}

// Parameters are values under names of the user's choice.
type Parameters map[string]string

func (s *SASL) validate() error {
	if s.Mechanism == "" {
		return errors.New("needs mechanism: one of PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, AWS_MSK_IAM")
	}
	if err := s.validateKeys(); err != nil {
		return err
	}
	switch s.Mechanism {
	case AWSMSKIAM:
		return nil
	case OAuthBearer:
		return s.validateBearer()
	}
	if s.Username == "" || s.PasswordFile == "" {
		return errors.New("needs mechanism, username and password_file")
	}
	return nil
}

func (s *SASL) validateKeys() error {
	given := map[string]bool{
		"username":      s.Username != "",
		"password_file": s.PasswordFile != "",
		"token_file":    s.TokenFile != "",
		"oauth2":        s.OAuth2 != nil,
		"extensions":    s.Extensions != nil,
		"aws_profile":   s.AWSProfile != "",
	}
	allowed := s.Mechanism.keys()
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if given[key] && !slices.Contains(allowed, key) {
			return fmt.Errorf("%s does not go with %s, which takes %s", key, s.Mechanism, strings.Join(allowed, ", "))
		}
	}
	return nil
}

// Kafka refuses a login with any other extension (RFC 7628).
var (
	extensionName  = regexp.MustCompile(`^[A-Za-z]+$`)
	extensionValue = regexp.MustCompile(`^[ -~]+$`)
)

func (s *SASL) validateBearer() error {
	switch {
	case s.TokenFile == "" && s.OAuth2 == nil:
		return errors.New("OAUTHBEARER needs token_file or oauth2")
	case s.TokenFile != "" && s.OAuth2 != nil:
		return errors.New("takes token_file or oauth2, not both")
	}
	for name, value := range s.extensions() {
		if !extensionName.MatchString(name) || name == "auth" {
			return errors.New("the name of an extension has only letters, and is not auth")
		}
		if !extensionValue.MatchString(value) {
			return fmt.Errorf("the extension %s needs a value of printable ASCII", quoted(name))
		}
	}
	return nil
}

func (s *SASL) extensions() Parameters {
	if s.Extensions == nil {
		return nil
	}
	return *s.Extensions
}

// OAuth2 says how to get tokens by the client credentials grant. The keys are named as in Prometheus.
type OAuth2 struct {
	TokenURL         string                 `yaml:"token_url"`
	ClientID         string                 `yaml:"client_id"`
	ClientSecretFile string                 `yaml:"client_secret_file"`
	Scopes           []string               `yaml:"scopes"`
	EndpointParams   Parameters             `yaml:"endpoint_params"`
	TLSConfig        promconfig.TLSConfig   `yaml:"tls_config"`
	Proxy            promconfig.ProxyConfig `yaml:",inline"`
}

func (o *OAuth2) validate() error {
	if o.TokenURL == "" || o.ClientID == "" || o.ClientSecretFile == "" {
		return errors.New("needs token_url, client_id and client_secret_file")
	}
	address, ok := parseWebAddress(o.TokenURL)
	if !ok {
		return errTokenURL
	}
	if address.User != nil {
		return errors.New("token_url has a login in it; give that as client_id and client_secret_file")
	}
	return o.Proxy.Validate()
}
