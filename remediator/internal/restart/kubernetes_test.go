package restart

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pinot-guard/pinot-guard/shared/config"
)

const (
	serverID = "Server_server-1.headless.pinot.svc.cluster.local_8098"
	evicted  = `{"kind":"Status","apiVersion":"v1","status":"Success","code":201}`
)

var located = Target{Server: serverID, Name: "pod pinot/server-1", UID: "uid-of-the-pod", Namespace: "pinot", Pod: "server-1"}

func writeFile(t *testing.T, text string) string {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

func kubeconfigFor(t *testing.T, url string) string {
	return writeFile(t, fmt.Sprintf("{current-context: a, contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {server: %q}}]}", url))
}

func kubernetesAt(t *testing.T, url string) Way {
	way, err := New(config.RestartSettings{Kubernetes: &config.RestartKubernetes{Namespace: "pinot", Selector: "app=pinot", KubeconfigFile: kubeconfigFor(t, url)}})
	must(t, err)
	return way
}

func failure(code int, message, details string) http.HandlerFunc {
	return reply(code, fmt.Sprintf(`{"kind":"Status","apiVersion":"v1","status":"Failure","code":%d,"message":%q,"details":{%s}}`, code, message, details))
}

func apiServer(t *testing.T, eviction http.HandlerFunc, pods ...corev1.Pod) *peer {
	list, err := json.Marshal(corev1.PodList{Items: pods})
	must(t, err)
	return newPeer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			reply(200, string(list))(w, r)
			return
		}
		eviction(w, r)
	})
}

func TestLocateOnlyRehearsesAndRestartEvictsThatVeryPod(t *testing.T) {
	server := apiServer(t, reply(201, evicted), testPod("server-0", "headless", "10.0.0.2", 8098), testPod("server-1", "headless", "10.0.0.1", 8098))
	way := kubernetesAt(t, server.URL)
	target, err := way.Locate(t.Context(), serverID)
	must(t, err)
	if target != located {
		t.Errorf("got %+v, want %+v", target, located)
	}
	must(t, way.Restart(t.Context(), target, Cause{}))

	const eviction = `{"kind":"Eviction","apiVersion":"policy/v1","metadata":{"name":"server-1","namespace":"pinot","annotations":{"pinot-guard/checked":"true"}},"deleteOptions":{"preconditions":{"uid":"uid-of-the-pod"}`
	want := []call{
		{"GET", "/api/v1/namespaces/pinot/pods?labelSelector=app%3Dpinot&timeout=30s", ""},
		{"POST", "/api/v1/namespaces/pinot/pods/server-1/eviction?dryRun=All&timeout=30s", eviction + `,"dryRun":["All"]}}` + "\n"},
		{"POST", "/api/v1/namespaces/pinot/pods/server-1/eviction?timeout=30s", eviction + "}}\n"},
	}
	if diff := cmp.Diff(want, server.calls()); diff != "" {
		t.Error(diff)
	}
}

func TestAnEvictionIsSentOnceWhateverTheReply(t *testing.T) {
	for name, c := range map[string]struct {
		reply http.HandlerFunc
		want  RefusalKind
	}{
		"evicted":            {reply(201, evicted), accepted},
		"budget":             {failure(429, "Cannot evict", `"causes":[{"reason":"DisruptionBudget","message":"needs 2"}]`), Disruption},
		"budget in conflict": {failure(409, "modified", `"kind":"poddisruptionbudgets"`), Disruption},
		"two budgets":        {failure(500, "This pod has more than one PodDisruptionBudget", ""), Disruption},
		"another UID":        {failure(409, "Precondition failed", `"kind":"Pod"`), NoSingleTarget},
		"gone":               {failure(404, "not found", ""), NoSingleTarget},
		"no login":           {failure(401, "Unauthorized", ""), Denied},
		"no right":           {failure(403, "forbidden", ""), Denied},
		"admission":          {failure(400, "admission webhook denied the request", ""), Denied},
		"busy":               {failure(429, "Too many requests", ""), unknown},
		"server error":       {failure(500, strings.Repeat("etcd\n", 1000), ""), unknown},
		"gateway":            {reply(504, "timeout"), unknown},
		"redirect":           {reply(307, ""), unknown},
		"login page":         {reply(200, "<html>"), unknown},
		"lost reply":         {hangUp, unknown},
	} {
		t.Run(name, func(t *testing.T) {
			server := apiServer(t, c.reply, testPod("server-1", "headless", "10.0.0.1", 8098))
			way := kubernetesAt(t, server.URL)
			if _, err := way.Locate(t.Context(), serverID); outcome(err) != c.want {
				t.Errorf("Locate: got %s (%v), want %s", outcome(err), err, c.want)
			}
			err := way.Restart(t.Context(), located, Cause{})
			if outcome(err) != c.want {
				t.Errorf("Restart: got %s (%v), want %s", outcome(err), err, c.want)
			}
			if err != nil && len(err.Error()) > 500 {
				t.Errorf("the error is too long: %v", err)
			}
			if calls := server.calls(); len(calls) != 3 {
				t.Errorf("want a list, a dry run and an eviction, got %v", calls)
			}
		})
	}
}

func TestLocateRefusesAllButOneLivePod(t *testing.T) {
	pod := testPod("server-1", "headless", "10.0.0.1", 8098)
	twin := testPod("twin", "headless", "10.0.0.2", 8098)
	twin.Spec.Hostname = pod.Name
	terminating := pod
	terminating.DeletionTimestamp = new(metav1.Unix(1, 0))
	for want, pods := range map[string][]corev1.Pod{
		"No pod with the labels app=pinot": nil,
		"server-1, twin":                   {pod, twin},
		"already terminating":              {terminating},
	} {
		_, err := kubernetesAt(t, apiServer(t, reply(201, evicted), pods...).URL).Locate(t.Context(), serverID)
		if outcome(err) != NoSingleTarget || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
	}
}

func TestAListThatFailsIsNotAMissingPod(t *testing.T) {
	for code, want := range map[int]RefusalKind{200: unknown, 401: Denied, 403: Denied, 404: unknown, 429: unknown, 503: unknown} {
		_, err := kubernetesAt(t, newPeer(t, reply(code, "not JSON")).URL).Locate(t.Context(), serverID)
		if outcome(err) != want {
			t.Errorf("HTTP %d: got %s (%v), want %s", code, outcome(err), err, want)
		}
	}
}

func TestATargetOfAnotherConfigIsNotEvicted(t *testing.T) {
	server := apiServer(t, reply(201, evicted))
	for _, target := range []Target{
		{Server: serverID, Name: "the restart webhook"},
		{Server: serverID, Namespace: "staging", Pod: "server-1", UID: "uid"},
		{Server: serverID, Namespace: "pinot", Pod: "server-1"},
	} {
		if err := kubernetesAt(t, server.URL).Restart(t.Context(), target, Cause{}); outcome(err) != NoSingleTarget {
			t.Errorf("%+v: got %v, want a refusal", target, err)
		}
	}
	if calls := server.calls(); len(calls) > 0 {
		t.Errorf("got requests: %v", calls)
	}
}

func TestNewRejectsKubernetesSettings(t *testing.T) {
	file := kubeconfigFor(t, apiServer(t, hangUp).URL)
	t.Setenv("KUBECONFIG", file)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for _, c := range []struct{ namespace, selector, file, want string }{
		{"pinot/pods", "app=pinot", file, "not the name of a namespace"},
		{"pinot", "app in (", file, "selector:"},
		{"pinot", " ", file, "even a pod with no labels"},
		{"pinot", "app!=kafka", file, "even a pod with no labels"},
		{"pinot", "app=pinot", "", "set kubeconfig_file"},
		{"pinot", "app=pinot", file + ".missing", "no such file"},
		{"pinot", "app=pinot", writeFile(t, ""), "names no cluster"},
	} {
		way, err := New(config.RestartSettings{Kubernetes: &config.RestartKubernetes{Namespace: c.namespace, Selector: c.selector, KubeconfigFile: c.file}})
		if way != nil || err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestNewReturnsNoWayIfNoneIsSet(t *testing.T) {
	if way, err := New(config.RestartSettings{}); way != nil || err != nil {
		t.Errorf("got %v and %v", way, err)
	}
}

func TestAMistakeInTheKubeconfigEchoesNoSecret(t *testing.T) {
	const start = "{current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}], clusters: [{name: a, cluster: {server: 'https://127.0.0.1:1'"
	for _, file := range []string{
		"{users: [{user: {token: S3CRET}}]}",
		writeFile(t, start+", proxy-url: 'http://a:S3CRET%zz@b'}}], users: [{name: a, user: {}}]}"),
		writeFile(t, start+"}}], users: [{name: a, user: {token: [S3CRET]}}]}"),
	} {
		_, err := New(config.RestartSettings{Kubernetes: &config.RestartKubernetes{Namespace: "pinot", Selector: "app=pinot", KubeconfigFile: file}})
		if text := fmt.Sprint(err); !strings.Contains(text, "kubeconfig_file") || strings.Contains(text, "S3CRET") {
			t.Error(text)
		}
	}
}
