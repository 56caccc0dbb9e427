//go:build e2e

package eviction

import (
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/kube"
)

func TestRestartByEviction(t *testing.T) {
	probe := buildProbe(t)
	api, err := kube.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer api.Stop()
	for name, story := range map[string]func(namespace){
		"evicted":        testEvicted,
		"pod-replaced":   testPodReplaced,
		"budget":         testBudget,
		"new-budget":     testBudgetWithoutStatus,
		"two-budgets":    testTwoBudgets,
		"shared-address": testSharedAddress,
		"out-of-scope":   testOutOfScope,
		"missing-rights": testMissingRights,
	} {
		t.Run(name, func(t *testing.T) {
			n := namespace{T: t, api: api, name: name, probe: probe}
			n.must(api.CreateNamespace(t.Context(), name))
			story(n.withRights("remediator", kube.ListPods, kube.EvictPods))
		})
	}
	if t.Failed() {
		t.Log(api.Logs(20))
	}
}

func testEvicted(n namespace) {
	n.create(n.server("server-0"))
	pod := n.create(n.server("server-1"))
	n.addBudget("servers")
	before := n.versions()
	target := n.locate(pod)
	if after := n.versions(); after != before {
		n.Errorf("locating changed the resource versions from %s to %s", before, after)
	}
	n.call("restart", target, "exit 0")
	n.wantEvicted("server-1")
	n.call("locate", instanceOf(pod), "no_single_target:", "already terminating")
}

func testPodReplaced(n namespace) {
	pod := n.create(n.server("server-0"))
	target := n.locate(pod)
	n.must(n.api.RemovePod(n.Context(), n.name, pod.Name))
	n.call("restart", target, "no_single_target:")
	n.create(pod)
	n.call("restart", target, "no_single_target:")
	n.wantEvicted("")
}

// The budget allows one disruption, which the first eviction uses up.
func testBudget(n namespace) {
	first := n.create(n.server("server-0"))
	second := n.create(n.server("server-1"))
	n.addBudget("servers")
	secondTarget := n.locate(second)
	n.call("restart", n.locate(first), "exit 0")
	n.call("locate", instanceOf(second), "disruption:", "budget servers")
	n.call("restart", secondTarget, "disruption:", "budget servers")
	n.wantEvicted("server-0")
}

// This reply has Retry-After.
func testBudgetWithoutStatus(n namespace) {
	pod := n.create(n.server("server-0"))
	_, err := n.api.Kubectl(n.Context(), "create", "pdb", "servers", "--namespace="+n.name, "--selector=app=pinot", "--min-available=1")
	n.must(err)
	n.call("locate", instanceOf(pod), "disruption:", "still being processed")
}

func testTwoBudgets(n namespace) {
	pod := n.create(n.server("server-0"))
	target := n.locate(pod)
	n.addBudget("one")
	n.addBudget("another")
	n.call("restart", target, "disruption:", "more than one")
	n.wantEvicted("")
}

func testSharedAddress(n namespace) {
	n.create(n.server("server-0"))
	n.create(n.server("twin"))
	apart := n.server("apart")
	apart.Service = "" // so it is on the node's network, and keeps its address
	apart.Ports = []int32{7001}
	n.create(apart)
	n.call("locate", "Server_127.0.0.1_8098", "no_single_target:", "server-0, twin")
	n.call("restart", n.call("locate", "Server_127.0.0.1_7001", "exit 0"), "exit 0")
	n.wantEvicted("apart")
}

func testOutOfScope(n namespace) {
	broker := n.server("broker-0")
	broker.Labels = map[string]string{"app": "pinot", "component": "broker"}
	n.create(broker)
	n.call("locate", instanceOf(broker), "no_single_target:")

	foreign := n.server("server-0")
	foreign.Namespace = "default"
	n.create(foreign)
	n.call("locate", "Server_127.0.0.1_8098", "no_single_target:")
	n.create(n.server(foreign.Name))
	n.call("locate", instanceOf(foreign), "no_single_target:")
}

func testMissingRights(n namespace) {
	pod := n.create(n.server("server-0"))
	n.withRights("evictor", kube.EvictPods).call("locate", instanceOf(pod), "denied:", "cannot list")
	reader := n.withRights("reader", kube.ListPods)
	reader.call("locate", instanceOf(pod), "denied:", "cannot create")
	reader.call("restart", n.locate(pod), "denied:", "cannot create")
	n.wantEvicted("")
}
