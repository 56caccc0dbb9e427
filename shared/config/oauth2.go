package config

import (
	"cmp"
	"context"
	"net/url"

	"github.com/golang-jwt/jwt/v5"
	promconfig "github.com/prometheus/common/config"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/pinot-guard/pinot-guard/internal/issuer"
)

const jwtBearerGrant = "urn:ietf:params:oauth:grant-type:jwt-bearer"

// issuedTokens returns the tokens of an OAuth2 issuer. It contacts nothing yet.
func (v *vault) issuedTokens(o promconfig.OAuth2) secretSource {
	// Tokens are asked for too seldom to keep a connection.
	settings := promconfig.HTTPClientConfig{TLSConfig: o.TLSConfig, ProxyConfig: o.ProxyConfig}
	toIssuer, err := transport(settings, "oauth2", promconfig.WithKeepAlivesDisabled())
	v.err = cmp.Or(v.err, err)
	tokens := &issuer.Tokens{Transport: toIssuer}
	if o.GrantType == jwtBearerGrant {
		tokens.Secret = v.either("oauth2.client_certificate_key_file", o.ClientCertificateKeyFile, o.ClientCertificateKey)
		tokens.Grant = byAssertion(o)
	} else {
		tokens.Secret = v.either("oauth2.client_secret_file", o.ClientSecretFile, o.ClientSecret)
		tokens.Grant = byClientSecret(o)
	}
	return tokens.Token
}

func byClientSecret(o promconfig.OAuth2) issuer.Grant {
	grant := &clientcredentials.Config{TokenURL: o.TokenURL, ClientID: o.ClientID, Scopes: o.Scopes, EndpointParams: formOf(o.EndpointParams)}
	return func(ctx context.Context, secret string) (*oauth2.Token, error) {
		grant.ClientSecret = secret
		return grant.Token(ctx)
	}
}

func byAssertion(o promconfig.OAuth2) issuer.Grant {
	algorithms := map[string]*jwt.SigningMethodRSA{"RS384": jwt.SigningMethodRS384, "RS512": jwt.SigningMethodRS512}
	return func(ctx context.Context, privateKey string) (*oauth2.Token, error) {
		grant := promconfig.JwtGrantTypeConfig{
			PrivateKey:       []byte(privateKey),
			PrivateKeyID:     o.ClientCertificateKeyID,
			SigningAlgorithm: cmp.Or(algorithms[o.SignatureAlgorithm], jwt.SigningMethodRS256),
			Iss:              cmp.Or(o.Iss, o.ClientID),
			Subject:          o.ClientID,
			Audience:         o.Audience,
			PrivateClaims:    o.Claims,
			TokenURL:         o.TokenURL,
			Scopes:           o.Scopes,
			EndpointParams:   formOf(o.EndpointParams),
		}
		return grant.TokenSource(ctx).Token()
	}
}

func formOf(parameters map[string]string) url.Values {
	form := url.Values{}
	for name, value := range parameters {
		form.Set(name, value)
	}
	return form
}
