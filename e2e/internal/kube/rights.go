package kube

import (
	"context"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// A Right is a verb on a resource, or on a subresource such as "pods/eviction".
type Right struct{ Verb, Resource string }

// These two are all that the remediator needs.
var (
	ListPods  = Right{"list", "pods"}
	EvictPods = Right{"create", "pods/eviction"}
)

// AccountWith makes a service account that has only those rights, in its own namespace, and returns its kubeconfig file.
func (s *Server) AccountWith(ctx context.Context, namespace, account string, rights ...Right) (string, error) {
	if err := s.CreateServiceAccount(ctx, namespace, account); err != nil {
		return "", err
	}
	for _, right := range rights {
		if err := s.grant(ctx, namespace, account, right); err != nil {
			return "", err
		}
	}
	return s.KubeconfigFor(ctx, namespace, account)
}

func (s *Server) grant(ctx context.Context, namespace, account string, right Right) error {
	resource, subresource, _ := strings.Cut(right.Resource, "/")
	role := account + "-" + right.Verb + "-" + resource + subresource
	in := "--namespace=" + namespace
	if _, err := s.Kubectl(ctx, "create", "role", role, in, "--verb="+right.Verb, "--resource="+right.Resource); err != nil {
		return err
	}
	if _, err := s.Kubectl(ctx, "create", "rolebinding", role, in, "--role="+role, "--serviceaccount="+namespace+":"+account); err != nil {
		return err
	}
	// The authorizer learns of a binding a moment after it is stored.
	return stack.Await(ctx, time.Minute, func() error {
		_, err := s.Kubectl(ctx, "auth", "can-i", right.Verb, resource, "--subresource="+subresource, in, "--as=system:serviceaccount:"+namespace+":"+account)
		return err
	})
}
