package clearance

import (
	"strings"
	"testing"
)

func TestServersAsPeopleNameThem(t *testing.T) {
	const pod = "Server_pinot-server-1.headless.pinot.svc.cluster.local_8098"
	servers := []string{"Server_10.0.0.1_8098", "Server_10.0.0.1_8099", "Server_10.0.0.2_8098", pod, "custom"}
	for name, want := range map[string]string{
		pod: pod, "pinot-server-1": pod, "Pinot-Server-1\r": pod, "pinot-server-1.headless.pinot.svc.cluster.local": pod,
		"10.0.0.2": servers[2], "10.0.0.1:8099": servers[1], "custom": "custom",
		"10.0.0.1": "could be Server_10.0.0.1_8098, Server_10.0.0.1_8099", "pinot-server": "not found. Pinot has Server_10", "": "not found",
	} {
		server, err := resolve(name, servers)
		if server != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: %q, %v", name, server, err)
		}
	}
}
