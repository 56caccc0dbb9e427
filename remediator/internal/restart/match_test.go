package restart

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func testPod(name, subdomain, ip string, port int32) corev1.Pod {
	return corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "pinot", Name: name, UID: "uid-of-the-pod", OwnerReferences: ownedBy("StatefulSet")},
		Spec:       corev1.PodSpec{Subdomain: subdomain, Containers: []corev1.Container{{Ports: []corev1.ContainerPort{{ContainerPort: port}}}}},
		Status:     corev1.PodStatus{Phase: corev1.PodRunning, PodIPs: []corev1.PodIP{{IP: ip}}},
	}
}

func ownedBy(kind string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{Kind: kind, Controller: new(true)}}
}

func TestOnlyAPodThatComesBackAsTheSameServerIsEvicted(t *testing.T) {
	const byName, byAddress = "Server_server-1_8098", "Server_10.0.0.1_8098"
	for _, c := range []struct {
		server  string
		change  func(*corev1.Pod)
		refusal string
	}{
		{byName, func(*corev1.Pod) {}, ""},
		{byName, func(p *corev1.Pod) { p.OwnerReferences = nil }, "no controller"},
		{byName, func(p *corev1.Pod) { p.OwnerReferences = ownedBy("ReplicaSet") }, "by its name"},
		{byName, func(p *corev1.Pod) { p.OwnerReferences, p.Spec.Hostname = ownedBy("ReplicaSet"), p.Name }, ""},
		{byAddress, func(*corev1.Pod) {}, "by its IP address"},
		{byAddress, func(p *corev1.Pod) { p.Spec.HostNetwork = true }, ""},
	} {
		pod := testPod("server-1", "", "10.0.0.1", 8098)
		c.change(&pod)
		_, err := kubernetesAt(t, apiServer(t, reply(201, evicted), pod).URL).Locate(t.Context(), c.server)
		if (err == nil) != (c.refusal == "") || (err != nil && !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%s: got %v, want %q", c.server, err, c.refusal)
		}
	}
}

func TestWhichPodsAServerMayRunIn(t *testing.T) {
	ended := testPod("ended", "", "10.0.0.1", 8098)
	ended.Status.Phase = corev1.PodFailed
	renamed := testPod("renamed", "", "10.0.0.9", 8098)
	renamed.Spec.Hostname = "alias"
	pods := []corev1.Pod{
		testPod("server-1", "headless", "10.0.0.1", 8098),
		testPod("server-10", "headless", "fd00::10", 8098),
		testPod("on-node-a", "", "10.1.0.1", 7001),
		testPod("on-node-b", "", "10.1.0.1", 7002),
		testPod("on-node-c", "", "10.1.0.1", 7002),
		ended,
		renamed,
	}
	for id, want := range map[string]string{
		"Server_server-1.headless.pinot.svc.cluster.local_8098":  "server-1",
		"Server_server-10.headless.pinot.svc.cluster.local_8098": "server-10",
		"Server_server-1.headless.pinot.svc.example.org_8098":    "server-1",
		"Server_server-1.headless.pinot.svc_8098":                "server-1",
		"Server_server-1.headless.pinot_8098":                    "server-1",
		"Server_server-1.headless_8098":                          "server-1",
		"Server_Server-1_8098":                                   "server-1",
		"Server_alias_8098":                                      "renamed",
		"Server_10.0.0.1_8098":                                   "server-1",
		"Server_fd00:0:0:0:0:0:0:10_8098":                        "server-10",
		"Server_10.1.0.1_7001":                                   "on-node-a",
		"Server_10.1.0.1_7002":                                   "on-node-b, on-node-c",

		"Server_server-1.headless.staging.svc.cluster.local_8098": "",
		"Server_server-1.other.pinot.svc.cluster.local_8098":      "",
		"Server_server-1.headless.pinot.example.org_8098":         "",
		"Server_server-1.headless.pinot.svcs.cluster.local_8098":  "",
		"Server_x.server-1.headless.pinot.svc.cluster.local_8098": "",
		"Server_on-node-a.headless.pinot.svc.cluster.local_7001":  "",
		"Server_server-1.example.org_8098":                        "",
		"Server_server_8098":                                      "",
		"Server_renamed_8098":                                     "",
		"Server_10.0.0.1_8099":                                    "",
		"Server_10.0.0.11_8098":                                   "",
	} {
		server, err := parseInstance(id)
		must(t, err)
		if got := podNames(podsOf(server, pods)); got != want {
			t.Errorf("%s: got pods %q, want %q", id, got, want)
		}
	}
}

var hostileIDs = []string{
	"", "server-1", "Broker_server-1_8099", "Server_server-1", "Server__8098", "xServer_server-1_8098",
	"Server_server-1_0", "Server_server-1_08098", "Server_server-1_+8098", "Server_server-1_65536", "Server_server-1_8098\n",
	"Server_-rf_8098", "Server_a.-b_8098", "Server_a b_8098", "Server_a;b_8098", "Server_$(a)_8098", "Server_`a`_8098", "Server_a_b_8098",
	"Server_../server-1_8098", "Server_.._8098", "Server_server-1/eviction_8098", "Server_a,app=b_8098", "Server_*_8098", "Server_a:22_8098",
	"Server_fd00::10%a;b_8098", "Server_server-1\x00_8098", "Server_\u212aafka_8098", "Server_" + strings.Repeat("a", 5000) + "_8098",
}

func TestAHostileInstanceIDLeadsToNoRequest(t *testing.T) {
	server := newPeer(t, reply(200, ""))
	hook := webhookAt(t, server.URL)
	for _, id := range hostileIDs {
		_, kubernetesErr := kubernetesAt(t, server.URL).Locate(t.Context(), id)
		_, webhookErr := hook.Locate(t.Context(), id)
		for _, err := range []error{kubernetesErr, webhookErr, hook.Restart(t.Context(), Target{Server: id}, Cause{})} {
			if outcome(err) != NoSingleTarget {
				t.Fatalf("%q: got %v, want a refusal", id, err)
			}
			if text := err.Error(); len(text) > 500 || strings.ContainsAny(text, "\n\x00") {
				t.Errorf("the refusal is not one short line: %q", text)
			}
		}
	}
	if calls := server.calls(); len(calls) > 0 {
		t.Errorf("got requests: %v", calls)
	}
}
