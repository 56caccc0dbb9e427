package notice

import (
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

func says(t *testing.T, i journal.Incident, wants ...string) {
	t.Helper()
	headline, body := describe(i, time.Now())
	if missing := clitest.Missing(headline+"\n"+body, wants...); missing != nil {
		t.Errorf("no %q in\n%s\n%s", missing, headline, body)
	}
}

func TestANoticeNamesEveryPartition(t *testing.T) {
	i := refused("orders", policy.NoSafeCure)
	for id := range 500 {
		i.SetPartition(journal.Partition{ID: id, Cause: health.ConsumerDead})
	}
	i.SetPartition(journal.Partition{ID: 2, Cause: health.AllReplicasOffline})
	i.SetPartition(journal.Partition{ID: 499, Cause: health.ConsumerDead, Recovered: time.Now()})
	says(t, i, "Partitions 0, 1, 3 to 498: consumer_dead.", "Partition 2: all_replicas_offline.", "Partition 499: consumer_dead, and now well again.")
}

func TestANoticeSaysWhy(t *testing.T) {
	i := refused("orders", policy.NoSafeCure)
	i.SetPartition(journal.Partition{ID: 0, Cause: health.ReplicaError, LogSearch: "Search the log."})
	says(t, i, "Search the log.")
	i.SetPartition(journal.Partition{ID: 1, Cause: health.ConsumerDead, ExceptionSummary: "IOException, column id"})
	says(t, i, "Pinot's exception: IOException, column id", "!Search the log.")
}

func TestANoticeSaysWhyOfWhatStillFails(t *testing.T) {
	i := refused("orders", policy.NoSafeCure)
	i.SetPartition(journal.Partition{ID: 0, Cause: health.ConsumerDead, ExceptionSummary: "IOException, column id", Recovered: time.Now()})
	says(t, i, "Pinot's exception: IOException, column id")
	i.SetPartition(journal.Partition{ID: 1, Cause: health.ReplicaError, LogSearch: "Search the log."})
	says(t, i, "Search the log.", "!IOException")
	i.SetPartition(journal.Partition{ID: 2, Cause: health.ConsumerDead, ExceptionSummary: "OutOfMemoryError"})
	says(t, i, "Pinot's exception: OutOfMemoryError", "!IOException")
}

func TestADigestNamesASecondPartition(t *testing.T) {
	i := refused("orders", policy.Storm)
	i.SetPartition(journal.Partition{ID: 0, Cause: health.ConsumerDead})
	i.SetPartition(journal.Partition{ID: 4, Cause: health.ConsumerDead})
	_, sections, _ := describeMany(gathered{incidents: map[string]journal.Incident{"orders": i}})
	if want := "Waiting for their repair (1 table): orders (partitions 0, 4)."; sections[0] != want {
		t.Error(sections)
	}
}

func TestATableThatWaitsForRoomNeedsNobody(t *testing.T) {
	i := refused("orders", policy.TooManyRepairs)
	says(t, i, "orders waits for its turn", "!needs a person")
	headline, _, _ := describeMany(gathered{incidents: map[string]journal.Incident{"orders": i}})
	if urgencyOf(i) != routine || headline != "News of 1 table" {
		t.Errorf("urgency %d: %s", urgencyOf(i), headline)
	}
}

func TestARefusalAfterAFailureIsToldAsAFailure(t *testing.T) {
	i := refused("orders", policy.TooManyRepairs)
	i.AddAttempt(journal.Attempt{Outcome: journal.Failed, Objection: policy.Objection{Detail: "The cure did not work."}})
	says(t, i, "orders could not be repaired", "The cure did not work.", "too_many_repairs")
}

func TestARepairOfOnePartitionOfTwoIsNoAllClear(t *testing.T) {
	i := healed("orders")
	i.SetPartition(journal.Partition{ID: 3, Cause: health.ConsumerDead})
	says(t, i, "orders is healed in part", "Still stalled: partition 3.", "!consuming again", "!Time to heal")
}

func TestTimeToHealCountsFromTheStall(t *testing.T) {
	i := healed("orders")
	i.Began = time.Now()
	i.Opened = i.Began.Add(4 * time.Minute)
	i.Closed = i.Opened.Add(time.Minute)
	says(t, i, "Time to heal: at least 5m, from the start of the stall.")
}
