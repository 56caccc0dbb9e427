//go:build e2e

package eviction

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/kube"
	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
)

var serverLabels = map[string]string{"app": "pinot", "component": "server"}

// A namespace is one case's own, with a remediator that has the least rights in it.
type namespace struct {
	*testing.T
	api                     *kube.Server
	name, probe, kubeconfig string
}

func buildProbe(t *testing.T) string {
	program := filepath.Join(t.TempDir(), "probe")
	build := exec.Command("go", "build", "-tags=e2e", "-o", program, "./remediator/internal/restart/probe")
	build.Dir = stack.Root()
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build the probe: %v\n%s", err, out)
	}
	return program
}

func (n namespace) must(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

func (n namespace) withRights(account string, rights ...kube.Right) namespace {
	var err error
	n.kubeconfig, err = n.api.AccountWith(n.Context(), n.name, account, rights...)
	n.must(err)
	return n
}

// server describes a pod as Pinot's Helm chart makes it.
func (n namespace) server(name string) kube.Pod {
	return kube.Pod{Namespace: n.name, Name: name, Labels: serverLabels, Service: "headless", IP: "127.0.0.1", Ports: []int32{8098}}
}

func instanceOf(pod kube.Pod) string {
	return fmt.Sprintf("Server_%s.%s.%s.svc.cluster.local_8098", pod.Name, pod.Service, pod.Namespace)
}

func (n namespace) create(pod kube.Pod) kube.Pod {
	_, err := n.api.CreatePod(n.Context(), pod)
	n.must(err)
	return pod
}

func (n namespace) addBudget(name string) {
	n.must(n.api.CreateBudget(n.Context(), kube.Budget{Namespace: n.name, Name: name, Labels: serverLabels, MinAvailable: 1, Healthy: 2}))
}

// call runs the probe, and returns its output. That, with the exit code, must hold the texts.
func (n namespace) call(verb, subject string, wants ...string) string {
	n.Helper()
	cmd := exec.CommandContext(n.Context(), n.probe, n.kubeconfig, n.name, "app=pinot,component=server", verb, subject)
	out, _ := cmd.CombinedOutput()
	text := fmt.Sprintf("%sexit %d", out, cmd.ProcessState.ExitCode())
	n.Log(verb, text)
	if missing := clitest.Missing(text, wants...); missing != nil {
		n.Fatalf("want %q", missing)
	}
	return string(out)
}

func (n namespace) locate(pod kube.Pod) (target string) {
	n.Helper()
	return n.call("locate", instanceOf(pod), "exit 0")
}

// wantEvicted checks which of the namespace's pods are terminating.
func (n namespace) wantEvicted(want string) {
	n.Helper()
	names, err := n.api.Kubectl(n.Context(), "get", "pods", "--namespace="+n.name, "--output=jsonpath={.items[?(@.metadata.deletionTimestamp)].metadata.name}")
	n.must(err)
	if strings.TrimSpace(names) != want {
		n.Errorf("want the evicted pods to be %q, have %q", want, names)
	}
}

// versions changes whenever a pod or a disruption budget of the namespace does.
func (n namespace) versions() string {
	versions, err := n.api.Kubectl(n.Context(), "get", "pods,pdb", "--namespace="+n.name, "--output=jsonpath={.items[*].metadata.resourceVersion}")
	n.must(err)
	return versions
}
