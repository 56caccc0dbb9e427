package redact

import (
	"errors"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/pinot-guard/pinot-guard/internal/untrusted"
)

func TestABrokersMessageIsAQuotation(t *testing.T) {
	var secrets Secrets
	secrets.Add("hunter2")
	err := secrets.Error(fmt.Errorf("produce: %w: %s", kerr.InvalidRecord, "hunter2 sent\njo@example.com"))
	start := "produce: " + kerr.InvalidRecord.Error() + ": "
	if err.Error() != start+"⟦[redacted] sent jo@example.com⟧" || !errors.Is(err, kerr.InvalidRecord) {
		t.Error(err)
	}
	if public := untrusted.Public(secrets.Error(err).Error()); public != start+untrusted.Withheld {
		t.Error(public)
	}
}

func TestAKeptSecretOutlastsRotation(t *testing.T) {
	var secrets Secrets
	secrets.Hide("a text")
	secrets.Keep("hunter2")
	for i := range 2 * mostKept {
		secrets.Add(fmt.Sprint("token", i))
	}
	if have := secrets.Hide("not hunter2"); have != "not "+Mask {
		t.Error(have)
	}
}
