//go:build e2e

package chart

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

const (
	webhookKey = "the-webhook-key"
	readKey    = "the-read-key"
)

// A namespace is one test's own. It holds at most one release, which is named pinot-guard.
type namespace struct {
	t    *testing.T
	name string
}

var namespaces atomic.Int32

// newNamespace makes a namespace with the secret that the manual asks for.
func newNamespace(t *testing.T) namespace {
	must(t, startAPIOnce())
	n := namespace{t: t, name: fmt.Sprintf("space-%d", namespaces.Add(1))}
	must(t, api.CreateNamespace(t.Context(), n.name))
	// The controller manager would publish this.
	n.kubectl("create", "configmap", "kube-root-ca.crt", "--from-file=ca.crt="+api.CAFile)
	n.kubectl("create", "secret", "generic", "pinot-guard",
		"--from-literal=PINOT_GUARD_WEBHOOK_KEY="+webhookKey,
		"--from-literal=PINOT_GUARD_READ_KEY="+readKey)
	return n
}

// restricted makes the API server refuse pods that break the strictest Pod Security Standard.
func (n namespace) restricted() namespace {
	n.kubectl("label", "namespace", n.name, "pod-security.kubernetes.io/enforce=restricted")
	return n
}

func (n namespace) kubectl(args ...string) string {
	n.t.Helper()
	out, err := api.Kubectl(n.t.Context(), append(args, "--namespace="+n.name)...)
	must(n.t, err)
	return out
}

// get reads an object, given as kind/name, from the API server.
func (n namespace) get(object string, into any) {
	n.t.Helper()
	must(n.t, json.Unmarshal([]byte(n.kubectl("get", object, "--output=json")), into))
}

// names lists the objects of some kinds, one a line.
func (n namespace) names(kinds string) string {
	n.t.Helper()
	return n.kubectl("get", kinds, "--output=name")
}

func chartDir() string { return filepath.Join(stack.Root(), "deploy", "helm", "pinot-guard") }

func (n namespace) tryHelm(verb, values string, flags ...string) (string, error) {
	args := []string{verb, "pinot-guard", chartDir(), "--namespace=" + n.name, "--values=" + writeTemp(n.t, values)}
	return api.Helm(n.t.Context(), append(args, flags...)...)
}

// helm runs install, upgrade or template. The output of the first two ends with the notes.
func (n namespace) helm(verb, values string, flags ...string) string {
	n.t.Helper()
	out, err := n.tryHelm(verb, values, flags...)
	must(n.t, err)
	return out
}

// wantRights checks what a service account of another namespace, or of this one, may do here beyond what every account may.
func (n namespace) wantRights(home namespace, account string, want ...string) {
	n.t.Helper()
	common := n.rights(home, "default")
	// The authorizer learns of a change a moment after it is stored.
	err := stack.Await(n.t.Context(), 30*time.Second, func() error {
		var own []string
		for _, right := range n.rights(home, account) {
			if !slices.Contains(common, right) {
				own = append(own, right)
			}
		}
		if diff := cmp.Diff(want, own); diff != "" {
			return fmt.Errorf("the rights of %s in %s (-want +have):\n%s", account, n.name, diff)
		}
		return nil
	})
	must(n.t, err)
}

// rights returns lines of a resource, its paths, its names and its verbs.
func (n namespace) rights(home namespace, account string) []string {
	var rights []string
	for line := range strings.Lines(n.kubectl("auth", "can-i", "--list", "--no-headers", "--as=system:serviceaccount:"+home.name+":"+account)) {
		rights = append(rights, strings.Join(strings.Fields(line), " "))
	}
	slices.Sort(rights)
	return rights
}
