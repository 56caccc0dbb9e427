package health_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/health"
)

func (s *story) saying(text string) {
	s.Helper()
	if !strings.Contains(s.verdict.Evidence, text) {
		s.Fatalf("want %q in %q", text, s.verdict.Evidence)
	}
}

func TestAConsumerThatCannotFetchPastAbortedRecords(t *testing.T) {
	committed := spec{Rate: 100, FlushRows: 1 << 40, ReadCommitted: true}
	tell(t, "is not called frozen, even once the config has been raised", committed, func(s *story) {
		s.AbortLargeTransaction(0)
		s.after(5 * time.Minute).stalledBy(health.BlockedByTransactions).saying("max.partition.fetch.bytes of 4194304")
		s.Configure(0, "max.partition.fetch.bytes", "4194304")
		s.after(10 * time.Minute).check().stalledBy(health.BlockedByTransactions).saying("only a new consumer")
	}, withKafka)
	tell(t, "is idle until a committed record follows", spec{ReadCommitted: true}, func(s *story) {
		s.AbortLargeTransaction(0)
		s.neverStalls(time.Hour).is(health.Healthy)
	}, withKafka)
	tell(t, "is not known without Kafka access", committed, func(s *story) {
		s.AbortLargeTransaction(0)
		s.neverStalls(time.Hour).unknownFor(health.BacklogUnconfirmed)
	})
}
