//go:build e2e

package chart

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/kube"
	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

const withEvictions = `
pinot: {namespace: %s, controllerURLs: [%s]}
remediator: {autoRemediate: true, dryRun: false, extraArgs: [--observe.window=4s]}
evictions: {enabled: true}
restarts: {enabled: %t}
`

func TestChartHoldsAnEvictionUntilItIsSafe(t *testing.T) {
	simulator, controller := startPinot(t)
	users := simulator.AddTable(pinottest.TableSpec{Name: "users", Partitions: 1, Upsert: "PARTIAL"})
	simulator.AddTable(pinottest.TableSpec{Name: "alone", Replicas: 1})
	pinot := newNamespace(t)
	for _, pod := range []kube.Pod{pinot.serverPod(0), pinot.serverPod(1), {Namespace: pinot.name, Name: "broker"}} {
		_, err := api.CreatePod(t.Context(), pod)
		must(t, err)
	}
	n := newNamespace(t).restricted()
	n.helm("install", fmt.Sprintf(withEvictions, pinot.name, controller, false))
	pinot.wantRights(n, remediatorAccount, mayListPods)
	secret := n.secret("pinot-guard-evictions")
	n.helm("upgrade", fmt.Sprintf(withEvictions, pinot.name, controller, true))
	if n.secret("pinot-guard-evictions")["token"] != secret["token"] {
		t.Error("an upgrade has changed the token")
	}
	address := n.leadWebhookToLoopback()
	const dryRun = "?dryRun=All"
	must(t, pinot.evict("pinot-0", dryRun)) // the remediator is down

	pod := n.createPod(remediatorSet)
	args := pod.Spec.Containers[0].Args
	args[slices.Index(args, "--eviction.listen-address=:9782")] = "--eviction.listen-address=" + address
	remediator := pod.start("remediator")
	pinot.awaitHeld("pinot-0", dryRun, "alone (only_replica)")
	must(t, pinot.evict("broker", dryRun))

	t.Log("A drain waits, and then takes one server at a time.")
	pinot.kubectl("label", "pods", "--all", "drain="+pinot.name)
	must(t, api.Apply(t.Context(), "apiVersion: v1\nkind: Node\nmetadata: {name: node}"))
	drained := make(chan error, 1)
	go func() {
		_, err := api.Kubectl(t.Context(), "drain", "node", "--pod-selector=component=server,drain="+pinot.name, "--timeout=4m")
		drained <- err
	}()
	time.Sleep(15 * time.Second)
	pinot.wantNoPodEvicted()
	simulator.DropTable("alone")
	for range 2 {
		server := pinot.awaitTerminating()
		time.Sleep(12 * time.Second)
		if again := pinot.awaitTerminating(); again != server {
			t.Fatalf("first %d, and then %d", server, again)
		}
		must(t, pinot.replaceOnceEvicted(t.Context(), simulator, server))
	}
	must(t, <-drained)

	t.Log("Our own eviction passes, though the answer for others is no while it is in hand.")
	users.KillConsumers(0, 0)
	ctx, cancel := context.WithCancel(t.Context())
	replaced := make(chan error, 1)
	go func() { replaced <- pinot.replaceOnceEvicted(ctx, simulator, 0) }()
	wantText(t, remediator.exec("pinot-remediator", "heal", "users", "--remedy=restart-server", "--yes"), "Healed", "exit 0")
	cancel()
	must(t, <-replaced)

	t.Log("A dead server passes, and its peer does not.")
	simulator.SetServer(1, pinottest.Killed)
	pinot.awaitHeld("pinot-0", dryRun, "Server_pinot-1_8098 is down")
	time.Sleep(6 * time.Second) // the webhook reads the live servers every 3 s, and the first try after that must pass
	must(t, pinot.evict("pinot-1", ""))
}

// leadWebhookToLoopback does the work of the cluster's network. The certificate and the token stay the chart's.
func (n namespace) leadWebhookToLoopback() (address string) {
	address = stack.FreeAddress()
	_, port, err := net.SplitHostPort(address)
	must(n.t, err)
	n.kubectl("patch", "service", "pinot-guard-remediator", "--type=merge",
		`--patch={"spec": {"type": "ExternalName", "externalName": "localhost", "clusterIP": "", "clusterIPs": null, "ipFamilies": null, "ipFamilyPolicy": null}}`)
	n.kubectl("patch", "validatingwebhookconfiguration", "pinot-guard-evictions-from-"+n.name, "--type=json",
		`--patch=[{"op": "replace", "path": "/webhooks/0/clientConfig/service/port", "value": `+port+`}]`)
	return address
}

func (n namespace) evict(pod, query string) error {
	body := writeTemp(n.t, fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, pod))
	_, err := api.Kubectl(n.t.Context(), "create", "--raw=/api/v1/namespaces/"+n.name+"/pods/"+pod+"/eviction"+query, "--filename="+body)
	return err
}

func (n namespace) awaitHeld(pod, query, reason string) {
	n.t.Helper()
	must(n.t, stack.Await(n.t.Context(), 2*time.Minute, func() error {
		text := fmt.Sprint(n.evict(pod, query))
		if !strings.Contains(text, "(TooManyRequests)") || !strings.Contains(text, reason) {
			return errors.New(text)
		}
		return nil
	}))
}

// awaitTerminating returns the one server whose pod is, and fails if there are two.
func (n namespace) awaitTerminating() (server int) {
	n.t.Helper()
	var names []string
	must(n.t, stack.Await(n.t.Context(), 2*time.Minute, func() error {
		if names = strings.Fields(n.terminatingPods()); len(names) == 0 {
			return errors.New("no pod has been evicted")
		}
		return nil
	}))
	if _, err := fmt.Sscanf(names[0], "pinot-%d", &server); err != nil || len(names) > 1 {
		n.t.Fatalf("these pods are terminating: %s", names)
	}
	return server
}
