package health_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/health"
)

func TestAStallSaysWhy(t *testing.T) {
	const exception = "IOException: No space left on device; within RuntimeException: the build failed"
	searches := func(s *story, want string) {
		s.Helper()
		first := s.after(2 * poll).verdict.Partitions[0].Clue
		if later := s.after(time.Hour).verdict.Partitions[0].Clue; first.Search != want || later != first {
			s.Errorf("want %q, have %+v and then %+v", want, first, later)
		}
	}
	tell(t, "a dead thread has its exception, which is read once", large, func(s *story) {
		reads := 0
		s.before = func(r *http.Request) { reads += strings.Count(r.URL.Path, "/debug/") }
		s.KillConsumers(0, 1)
		if clue := s.after(time.Hour).verdict.Partitions[0].Clue; clue.Exception.Whole() != exception || clue.Search != "" || reads != 1 {
			s.Errorf("%+v after %d reads", clue, reads)
		}
	})
	tell(t, "with /debug closed, it names the log", large, func(s *story) {
		s.refuse = "/debug/"
		s.refuseStatus = http.StatusForbidden
		s.KillConsumers(0, 1)
		searches(s, `Search the log of Server_pinot-1_8098, before 2000-01-01 00:02 UTC, for orders__0__0__20260101T0000Z and "Could not build segment".`)
	})
	tell(t, "a table that stops at a record which it cannot decode is told so", large, func(s *story) {
		s.cluster.UpgradeTo16("")
		s.Configure(0, "stopOnDecodeError", "true")
		s.restartExporter()
		s.TakeOffline(0)
		if search := s.after(2 * poll).verdict.Partitions[0].Clue.Search; !strings.Contains(search, "since the table has stopOnDecodeError") {
			s.Error(search)
		}
	})
	tell(t, "a replica that is OFFLINE names the log too", large, func(s *story) {
		s.TakeOffline(0, 1)
		searches(s, `Search the log of Server_pinot-1_8098, before 2000-01-01 00:02 UTC, for orders__0__0__20260101T0000Z and "Exception".`)
	})
}

func TestAPausedTableShowsWhatWaits(t *testing.T) {
	tell(t, "with Kafka access", spec{}, func(s *story) {
		s.Produce(0, 10)
		s.after(poll).Pause("ADMINISTRATIVE", "")
		s.after(time.Minute).Produce(0, 70)
		if backlog := s.after(poll).is(health.Paused).verdict.Partitions[0].PausedBacklog; backlog == nil || *backlog != 70 {
			s.Errorf("have %v", backlog)
		}
	}, withKafka)
}
