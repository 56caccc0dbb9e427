package health_test

import (
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

func TestAFlushTimeThatIsAPlaceholder(t *testing.T) {
	const flushTime = "realtime.segment.flush.threshold.time"
	for name, c := range map[string]struct {
		setting       string
		cause, orElse health.Cause
	}{
		"its default has passed":     {"${FLUSH_AFTER:35m}", health.CommitFailing, health.ConsumerFrozen},
		"its default has not passed": {"${FLUSH_AFTER:3h}", health.ConsumerFrozen, health.CommitFailing},
		"it has no default":          {"${FLUSH_AFTER}", health.ConsumerFrozen, health.CommitFailing},
	} {
		tell(t, name, busy, func(s *story) {
			s.Configure(0, flushTime, c.setting)
			s.after(55 * time.Minute).Freeze(0)
			s.after(10*time.Minute).stalledBy(c.cause, c.orElse)
		})
	}
	tell(t, "a peer that reads on rules a commit out", busy, func(s *story) {
		s.Configure(0, flushTime, "${FLUSH_AFTER}")
		s.after(20*time.Minute).Freeze(0, 0)
		s.after(time.Minute).stalledBy(health.ConsumerFrozen)
	})
}

func TestSegmentsInUnusualStates(t *testing.T) {
	tell(t, "a half-finished commit that is UPLOADED", busy, func(s *story) {
		s.SetStatus(0, pinot.Uploaded)
		s.after(10 * time.Minute).stalledBy(health.CommitHalfFinished)
	})
	tell(t, "a segment that is COMMITTING after pauseless was turned off", spec{Rate: 100, FlushRows: 9000, Pauseless: true}, func(s *story) {
		s.BreakDeepStore(true)
		s.after(time.Minute).SetPauseless(false)
		s.BreakDeepStore(false)
		s.restartExporter()
		s.after(time.Hour).stalledBy(health.PauselessCommitStuck)
	})
	leaveCommitting := func(s *story) {
		s.SetPauseless(true)
		s.BreakDeepStore(true)
		time.Sleep(2 * time.Minute)
		s.SetPauseless(false)
		s.BreakDeepStore(false)
	}
	tell(t, "also if no look saw that it was on", spec{Rate: 100, FlushRows: 9000}, func(s *story) {
		leaveCommitting(s.after(time.Minute))
		s.after(80 * time.Minute).stalledBy(health.PauselessCommitStuck)
	})
	tell(t, "and sooner if one did", spec{Rate: 100, FlushRows: 9000, Pauseless: true}, func(s *story) {
		s.after(time.Minute).SetPauseless(false)
		leaveCommitting(s.after(11 * time.Minute))
		s.after(20 * time.Minute).stalledBy(health.PauselessCommitStuck)
	})
}

func TestASlowConsumerBetweenItsBatches(t *testing.T) {
	tell(t, "lags in a short look", busy, func(s *story) {
		s.Produce(0, 900_000)
		s.Freeze(0)
		s.check().is(health.CriticalLag)
	})
}

func TestASegmentWhoseNameIsFarBeyondTheRest(t *testing.T) {
	consuming := pinot.Segment{Name: "orders__0__0__x", Replicas: map[string]pinot.State{"a": pinot.Consuming}}
	uploaded := pinot.Segment{Name: "orders__99999__0__x", Replicas: map[string]pinot.State{"a": pinot.Online}}
	var history health.History
	verdict := history.Judge(&health.Observation{
		Time:   time.Now(),
		Config: pinot.TableConfig{Streams: []pinot.Stream{{Type: "kafka"}}},
		Ideal:  pinot.View{Newest: map[int]pinot.Segment{0: consuming, 99999: uploaded}},
	}, health.DefaultLimits())
	if len(verdict.Partitions) != 1 {
		t.Errorf("want only the partition that is read, have %d", len(verdict.Partitions))
	}
}
