package stream

import (
	"context"

	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/pinot-guard/pinot-guard/internal/redact"
)

// A notedLogin notes the secrets that are sent to a broker, whose refusal is quoted in our errors.
type notedLogin struct {
	sasl.Mechanism
	secrets *redact.Secrets
}

func (l notedLogin) Authenticate(ctx context.Context, host string) (sasl.Session, []byte, error) {
	session, message, err := l.Mechanism.Authenticate(ctx, host)
	if err == nil {
		l.secrets.AddSASL(l.Name(), message)
	}
	return session, message, err
}
