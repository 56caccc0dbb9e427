package check_test

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/recordtest"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// follow does what the first of the printed steps says. The guards must allow each change, and no record may come to harm.
func (s *site) follow(printed []string) {
	advice := printed[0]
	changes := changesIn(s.T, advice)
	for _, advised := range changes {
		s.carryOut(advised)
	}
	time.Sleep(time.Minute)
	for partition := range 2 {
		audit := recordtest.Of(s.Records(partition))
		lostByTheFault := len(changes) == 0 || changes[0] == acceptLoss
		if !audit.Harmless() && !lostByTheFault {
			s.Fatalf("partition %d: %+v\nafter: %s", partition, audit, advice)
		}
	}
	isCure := len(changes) > 0 && changes[len(changes)-1] != changeConfig && !slices.Contains(changes, acceptLoss) && !slices.Contains(changes, healUnproved)
	if !isCure {
		return
	}
	audit := recordtest.Of(s.Records(0))
	p := s.partition(s.look(20 * time.Second))
	stalled := p.Status == health.StalledCommit
	if stalled && strings.Contains(advice, "check the table again") && !s.checkedAgain {
		s.checkedAgain = true
		s.follow(s.adviceOfCheck())
		return
	}
	if stalled || len(audit.Missing) > 0 {
		s.Errorf("partition %d is %s %s, with %+v\nafter: %s", p.ID, p.Status, p.Cause, audit, advice)
	}
}

// look is the remediator's own, with the rows of every partition counted.
func (s *site) look(window time.Duration) policy.Case {
	cluster := &observe.Cluster{Sources: func() observe.Sources { return s.sources }}
	watch := cluster.Watch("orders")
	watch.Thorough = true
	const pauses = 4
	look := watch.Look(s.Context())
	for range pauses {
		time.Sleep(window / pauses)
		look = watch.Look(s.Context())
	}
	look = cluster.Examine(s.Context(), look, slices.Collect(maps.Keys(look.Ideal.Newest)))
	return policy.NewCase(look, config.Default().Remediation.For("orders"), 20*time.Second)
}

// partition returns the one that the fault is in.
func (s *site) partition(c policy.Case) health.Partition {
	if s.fault.cause == health.PartitionMissing {
		return c.Verdict.Partitions[len(c.Verdict.Partitions)-1]
	}
	return c.Verdict.Partitions[0]
}

func (s *site) carryOut(advised change) {
	c := s.look(2 * s.fault.window)
	p := s.partition(c)
	action := policy.Action{Partition: p.ID, Segment: p.Segment, Cause: p.Cause}
	switch advised {
	case resetStalled:
		action.Server = stalledReplicas(p)[0].Server
		s.send(c, config.Reset, action, pinot.ResetReplica("orders", p.Segment, action.Server))
	case resetOlder:
		for _, r := range stalledReplicas(p) {
			action.Server = r.Server
			action.Segment = r.ErrorSegment
			s.send(c, config.Reset, action, pinot.ResetReplica("orders", action.Segment, r.Server))
		}
	case resetCommitted:
		for _, r := range stalledReplicas(s.committed) {
			s.apply(pinot.ResetReplica("orders", s.committed.Segment, r.Server))
		}
	case forceCommit:
		s.committed = p
		s.send(c, config.ForceCommit, action, pinot.ForceCommit("orders", p.Segment))
	case validate, validateSegments:
		s.send(c, config.Validate, action, pinot.RunValidation("orders", advised == validateSegments))
	case resume:
		s.send(c, config.Resume, action, pinot.ResumeTable("orders"))
	case restartStalled, startServer:
		for _, r := range stalledReplicas(p) {
			s.restart(r.Server)
		}
	case restartReturned:
		s.apply(pinot.ForceCommit("orders", p.Segment)) // stands for the commit that Pinot makes by itself
		for _, r := range stalledReplicas(p) {
			s.restart(r.Server)
		}
	case changeConfig:
		s.apply(p.Clue.Exception.Passage().Change("orders"))
	case download:
		s.apply(pinot.DownloadSegment("orders", s.committed.Segment))
	case healAsPlanned:
		s.heal(c)
	case healUnproved:
		s.healNamesWhatIsUnproved(c)
	case acceptLoss:
		s.healHasAWayOn(c)
	}
}

func stalledReplicas(p health.Partition) []health.Replica {
	return slices.DeleteFunc(slices.Clone(p.Replicas), func(r health.Replica) bool { return r.Status != health.StalledCommit })
}

func (s *site) send(c policy.Case, remedy config.Remedy, action policy.Action, call pinot.Change) {
	action.Remedy = remedy
	if !policy.Safe(c, action) {
		s.Fatalf("the guards refuse %s", action)
	}
	s.apply(call)
}

func (s *site) apply(call pinot.Change) {
	if err := s.sources.Pinot.Apply(s.Context(), call); err != nil {
		s.Fatal(err)
	}
	time.Sleep(10 * time.Second)
}

// A restart is no remedy of ours, so only the records can show whether it was safe.
func (s *site) restart(server string) {
	i := slices.Index([]string{pinottest.Server(0), pinottest.Server(1)}, server)
	s.cluster.SetServer(i, pinottest.Stopped)
	s.cluster.SetServer(i, pinottest.Up)
	time.Sleep(10 * time.Second)
}

func (s *site) heal(c policy.Case) {
	c.Request = &policy.Request{}
	plan, objection := policy.Plan(c)
	if len(plan) == 0 {
		s.Fatalf("heal has no plan: %+v", objection)
	}
	for _, action := range plan {
		for _, call := range action.Calls("orders", "") {
			s.apply(call)
		}
	}
}

// healHasAWayOn checks that heal --accept-loss has a plan, or names the restarts or the partition that must come first.
func (s *site) healHasAWayOn(c policy.Case) {
	c.Request = &policy.Request{AcceptLoss: true}
	plan, objection := policy.Plan(c)
	namesRestarts := strings.Contains(strings.ToLower(objection.Detail), "restart server_")
	namesPartition := strings.Contains(objection.Detail, "--partition=")
	if len(plan) == 0 && !namesRestarts && !namesPartition {
		s.Errorf("heal --accept-loss is a dead end: %+v", objection)
	}
}

func (s *site) healNamesWhatIsUnproved(c policy.Case) {
	c.Request = &policy.Request{}
	plan, objection := policy.Plan(c)
	if len(plan) == 0 || len(plan[0].Unproved) == 0 {
		s.Errorf("heal has the plan %+v, and the objection %+v", plan, objection)
	}
}
