//go:build e2e

package kube

import (
	"strings"
	"testing"
)

func TestServerServesKubectlHelmAndServiceAccounts(t *testing.T) {
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server, err := Start(ctx)
	must(err)
	defer server.Stop()

	must(server.CreateNamespace(ctx, "pinot"))
	labels := map[string]string{"component": "server"}
	_, err = server.CreatePod(ctx, Pod{Namespace: "pinot", Name: "server-0", Labels: labels, IP: "127.0.0.1", Ports: []int32{8098}})
	must(err)
	must(server.CreateBudget(ctx, Budget{Namespace: "pinot", Name: "servers", Labels: labels, MinAvailable: 1, Healthy: 1}))
	listed, err := server.Kubectl(ctx, "get", "pods", "--namespace=pinot", "--output=wide")
	must(err)
	if !strings.Contains(listed, "Running") || !strings.Contains(listed, "127.0.0.1") {
		t.Errorf("want a running pod with its address, got:\n%s", listed)
	}
	_, err = server.Helm(ctx, "list")
	must(err)

	file, err := server.KubeconfigFor(ctx, "pinot", "default")
	must(err)
	_, err = server.Kubectl(ctx, "--kubeconfig="+file, "get", "pods")
	if err == nil || !strings.Contains(err.Error(), `"system:serviceaccount:pinot:default" cannot list`) {
		t.Errorf("want RBAC to refuse the service account, got %v", err)
	}
	must(server.RemoveBudget(ctx, "pinot", "servers"))
	must(server.RemovePod(ctx, "pinot", "server-0"))
}
