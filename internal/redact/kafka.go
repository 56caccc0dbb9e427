package redact

import (
	"errors"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/pinot-guard/pinot-guard/internal/untrusted"
)

// quoteBroker returns an error's text. Kafka's client puts a broker's own message after the words for its error code.
func quoteBroker(err error) string {
	code, isKafkas := errors.AsType[*kerr.Error](err)
	if !isKafkas {
		return err.Error()
	}
	ours, message, found := strings.Cut(err.Error(), code.Error()+": ")
	if !found {
		return err.Error()
	}
	return ours + code.Error() + ": " + untrusted.Quote(message)
}
