package stream

import (
	"bytes"
	"context"

	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/pinot-guard/pinot-guard/internal/redact"
)

// A notedLogin notes the password that is sent to a broker, whose refusal is quoted in our errors. Only PLAIN sends one.
type notedLogin struct {
	sasl.Mechanism
	secrets *redact.Secrets
}

func (l notedLogin) Authenticate(ctx context.Context, host string) (sasl.Session, []byte, error) {
	session, message, err := l.Mechanism.Authenticate(ctx, host)
	if l.Name() == "PLAIN" { // the message is an identity, a user and a password, with zero bytes between them
		l.secrets.Add(string(message[bytes.LastIndexByte(message, 0)+1:]))
	}
	return session, message, err
}
