// Package certtest makes certificates for tests.
package certtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"testing"
	"time"
)

// An Identity is a certificate and its key, in PEM.
type Identity struct {
	Cert, Key string

	parsed *x509.Certificate
	signer *ecdsa.PrivateKey
}

// NewCA returns an authority that signs for itself.
func NewCA(t testing.TB) Identity {
	return newIdentity(t, nil, &x509.Certificate{
		Subject:               pkix.Name{CommonName: "test CA"},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	})
}

// Issue returns an identity for a client, or for a server at 127.0.0.1.
func (ca Identity) Issue(t testing.TB, name string) Identity {
	return newIdentity(t, &ca, &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	})
}

func newIdentity(t testing.TB, issuer *Identity, template *x509.Certificate) Identity {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(err)
	if issuer == nil {
		issuer = &Identity{parsed: template, signer: key}
	}
	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = time.Now().Add(time.Hour)
	certBytes, err := x509.CreateCertificate(rand.Reader, template, issuer.parsed, key.Public(), issuer.signer)
	must(err)
	parsed, err := x509.ParseCertificate(certBytes)
	must(err)
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	must(err)
	return Identity{
		Cert:   string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certBytes})),
		Key:    string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes})),
		parsed: parsed,
		signer: key,
	}
}
