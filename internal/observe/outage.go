package observe

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A read of Kafka that fails closes the guards that need it. But a login that is wrong, or a firewall, would then
// leave a table worse off than no Kafka access at all. So a failure that lasts, and is ours alone, is done without,
// for the verdict and for every cure that drops no row. A replay of served rows stays refused.
const (
	doWithoutKafkaAfter = 2 * time.Minute
	// Two failures that are further apart than this are not known to be one.
	forgetFailureAfter = 5 * time.Minute
)

type topicName struct{ brokers, topic string }

type failureSpan struct{ first, last time.Time }

// topicFailures remembers since when each topic could not be read. The zero value is ready for use.
type topicFailures struct {
	mu    sync.Mutex
	spans map[topicName]failureSpan
}

// note records the result of a read, and returns for how long every read has failed.
func (f *topicFailures) note(name topicName, err error, now time.Time) time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err == nil {
		delete(f.spans, name)
		return 0
	}
	isOver := func(_ topicName, span failureSpan) bool { return now.Sub(span.last) > forgetFailureAfter }
	span, known := f.spans[name]
	if !known || isOver(name, span) {
		maps.DeleteFunc(f.spans, isOver)
		span.first = now
	}
	if f.spans == nil {
		f.spans = map[topicName]failureSpan{}
	}
	span.last = now
	f.spans[name] = span
	return now.Sub(span.first)
}

// isRefusal reports whether a broker is up, and has turned our login or our request away.
func isRefusal(err error) bool {
	refusals := []error{kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState, kerr.TopicAuthorizationFailed}
	return slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) })
}

func mayNotRead(err error) bool { return errors.Is(err, kerr.TopicAuthorizationFailed) }

// pinotReaches reports whether some server has just asked one of the table's streams where it ends.
func pinotReaches(l *facts.Look, streamIndex int) bool {
	return slices.ContainsFunc(l.Consumers.List, func(c pinot.Consumer) bool {
		index, _ := l.Config.Locate(c.Partition)
		_, known := c.Upstream.Number()
		return index == streamIndex && known
	})
}
