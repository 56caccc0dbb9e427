package health_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func on16(clusterMode, serverMode pinot.Protection) option {
	return func(s *story) {
		s.cluster.UpgradeTo16(clusterMode)
		if serverMode != pinot.ProtectionUnset {
			s.cluster.SetServerSettings(0, map[string]string{pinottest.ProtectionKey: string(serverMode)})
		}
	}
}

func TestTheFirstModeThatIsSetDecides(t *testing.T) {
	for name, c := range map[string]struct {
		table                spec
		clusterMode, ownMode pinot.Protection
		mayBeParked          bool
	}{
		"none":                          {},
		"the table's":                   {table: spec{Protection: "ENABLE"}, clusterMode: "DISABLE", mayBeParked: true},
		"the table opts out":            {table: spec{Protection: "DISABLE"}, clusterMode: "ENABLE"},
		"the cluster's":                 {clusterMode: "enable", ownMode: "DISABLE", mayBeParked: true},
		"the cluster opts out":          {clusterMode: "DISABLE", ownMode: "ENABLE"},
		"the server's":                  {ownMode: "ENABLE", mayBeParked: true},
		"keyed tables, and upsert":      {table: spec{Upsert: "FULL"}, ownMode: "UPSERT_DEDUP_ONLY", mayBeParked: true},
		"keyed tables, and dedup":       {table: spec{Dedup: true}, clusterMode: "UPSERT_DEDUP_ONLY", mayBeParked: true},
		"keyed tables, and a plain one": {clusterMode: "UPSERT_DEDUP_ONLY"},
	} {
		c.table.Rate = 100
		c.table.Partitions = 1
		tell(t, name, c.table, func(s *story) {
			want := []health.Cause{health.ConsumerFrozen}
			if c.mayBeParked {
				want = []health.Cause{health.ConsumerParked, health.ConsumerFrozen}
			}
			s.Freeze(0, 0)
			s.after(time.Minute).stalledBy(want...)
		}, withKafka, on16(c.clusterMode, c.ownMode))
	}
}

func TestParkedOrFrozen(t *testing.T) {
	protected := on16(pinot.ProtectAll, pinot.ProtectionUnset)
	tell(t, "a full heap parks every partition, until it has room again", large, func(s *story) {
		s.SetRate(0)
		s.after(poll).Produce(1, 500) // this one reads at the look before it is parked
		time.Sleep(5 * time.Second)
		s.cluster.FillHeap(0, true)
		s.SetRate(100)
		s.after(time.Minute).stalledBy(health.ConsumerParked, health.ConsumerFrozen)
		if cause := s.verdict.Partitions[0].Cause; cause != health.ConsumerParked {
			s.Errorf("partition 0 is %s", cause)
		}
		s.check().after(10*time.Minute).stalledBy(health.ConsumerParked, health.ConsumerFrozen)
		s.cluster.FillHeap(0, false)
		s.after(2 * poll).is(health.Healthy)
	}, withKafka, protected)
	tell(t, "another partition that reads on shows a freeze, even once it is idle", large, func(s *story) {
		s.Freeze(1, 0)
		s.after(time.Minute).stalledBy(health.ConsumerFrozen)
		s.SetRate(0)
		s.after(time.Minute).stalledBy(health.ConsumerFrozen)
	}, withKafka, protected)
	tell(t, "a commit is given its time", large, func(s *story) {
		s.Freeze(0)
		s.Freeze(1)
		s.neverStalls(3*time.Minute).after(2*time.Minute).stalledBy(health.ConsumerParked, health.ConsumerFrozen)
	}, withKafka, protected)
}

func TestAModeThatCannotBeReadIsNotOff(t *testing.T) {
	lone := spec{Rate: 100, Partitions: 1}
	freezeAndRefuse := func(s *story, path string) *story {
		s.refuse = path
		s.refuseStatus = http.StatusForbidden
		s.Freeze(0, 0)
		return s.after(time.Minute)
	}
	for _, path := range []string{"/cluster/configs", "/appconfigs"} {
		tell(t, path, lone, func(s *story) {
			freezeAndRefuse(s, path).stalledBy(health.ConsumerFrozen, health.ConsumerParked)
		}, withKafka, on16(pinot.ProtectionUnset, pinot.ProtectionUnset))
		tell(t, path+" does not matter before 1.6", lone, func(s *story) {
			freezeAndRefuse(s, path).stalledBy(health.ConsumerFrozen)
		}, withKafka)
	}
	tell(t, "/version", lone, func(s *story) {
		freezeAndRefuse(s, "/version").stalledBy(health.ConsumerParked, health.ConsumerFrozen)
	}, withKafka, on16(pinot.ProtectAll, pinot.ProtectionUnset))
}
