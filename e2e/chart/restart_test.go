//go:build e2e

package chart

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/kube"
	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

const withRestarts = `
pinot: {namespace: %s, controllerURLs: [%s]}
remediator: {autoRemediate: true, dryRun: false, extraArgs: [--observe.window=5s]}
restarts: {enabled: true, pods: [%s]}
`

func TestChartLetsTheRemediatorRestartAServer(t *testing.T) {
	simulator, controller := startPinot(t)
	orders := simulator.AddTable(pinottest.TableSpec{Name: "orders", Rate: 100, Partitions: 1, Upsert: "PARTIAL"})
	pinot := newNamespace(t)
	for server := range 2 {
		_, err := api.CreatePod(t.Context(), pinot.serverPod(server))
		must(t, err)
	}
	n := newNamespace(t).restricted()
	n.helm("install", fmt.Sprintf(withRestarts, pinot.name, controller, "pinot-1"))
	pinot.wantRights(n, remediatorAccount, mayListPods, "pods/eviction [] [pinot-1] [create]")
	remediator := n.createPod(remediatorSet).start("remediator")
	orders.KillConsumers(0, 0)
	heal := []string{"pinot-remediator", "heal", "orders", "--remedy=restart-server", "--yes"}

	// The Role leaves this server's pod out, and the remediator has no other way in.
	wantText(t, remediator.exec(heal...), "system:serviceaccount:"+n.name+":"+remediatorAccount, "cannot create", "exit 2")
	pinot.wantNoPodEvicted()

	n.helm("upgrade", fmt.Sprintf(withRestarts, pinot.name, controller, ""))
	pinot.wantRights(n, remediatorAccount, mayListPods, mayEvictPods)
	ctx, cancel := context.WithCancel(t.Context())
	replaced := make(chan error, 1)
	go func() { replaced <- pinot.replaceOnceEvicted(ctx, simulator, 0) }()
	wantText(t, remediator.exec(heal...), "pod "+pinot.name+"/pinot-0", "is a new process", "Healed", "exit 0")
	cancel()
	must(t, <-replaced)
	pinot.wantNoPodEvicted()
}

// serverPod has the host name of the simulator's server, and the labels that Pinot's chart gives in a release named pinot.
func (n namespace) serverPod(server int) kube.Pod {
	return kube.Pod{
		Namespace: n.name,
		Name:      fmt.Sprint("pinot-", server),
		Labels:    map[string]string{"app": "pinot", "release": "pinot", "component": "server"},
		Service:   "pinot-server-headless",
	}
}

// replaceOnceEvicted does the work of the kubelet and the StatefulSet's controller, once.
func (n namespace) replaceOnceEvicted(ctx context.Context, simulator *pinottest.Cluster, server int) error {
	pod := n.serverPod(server)
	err := stack.Await(ctx, 3*time.Minute, func() error {
		state, err := api.PodState(ctx, n.name, pod.Name)
		if err == nil && !state.Terminating {
			return errors.New(pod.Name + " has not been evicted")
		}
		return err
	})
	if err != nil {
		return err
	}
	simulator.SetServer(server, pinottest.Stopped)
	if err := api.RemovePod(ctx, n.name, pod.Name); err != nil {
		return err
	}
	if _, err := api.CreatePod(ctx, pod); err != nil {
		return err
	}
	simulator.SetServer(server, pinottest.Up)
	return nil
}

func (n namespace) terminatingPods() string {
	return n.kubectl("get", "pods", "--output=jsonpath={.items[?(@.metadata.deletionTimestamp)].metadata.name}")
}

func (n namespace) wantNoPodEvicted() {
	n.t.Helper()
	if names := n.terminatingPods(); names != "" {
		n.t.Errorf("these pods are terminating: %s", names)
	}
}
