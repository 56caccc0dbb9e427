package kube

import (
	"context"
	"fmt"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CreateNamespace makes a namespace, unless it is there, and the default service account that a pod needs.
func (s *Server) CreateNamespace(ctx context.Context, name string) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	err := s.core.Post().Resource("namespaces").Body(namespace).Do(ctx).Error()
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create the namespace %s: %w", name, err)
	}
	return s.CreateServiceAccount(ctx, name, "default")
}

// CreateServiceAccount makes a service account with no rights, unless it is there.
func (s *Server) CreateServiceAccount(ctx context.Context, namespace, name string) error {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}
	err := s.core.Post().Namespace(namespace).Resource("serviceaccounts").Body(account).Do(ctx).Error()
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create the service account %s/%s: %w", namespace, name, err)
	}
	return nil
}

// KubeconfigFor returns a kubeconfig file that logs in as a service account, which must exist.
func (s *Server) KubeconfigFor(ctx context.Context, namespace, account string) (string, error) {
	token, err := s.tokenOf(ctx, namespace, account)
	if err != nil {
		return "", err
	}
	return s.writeKubeconfig(namespace+"."+account, token)
}

func (s *Server) tokenOf(ctx context.Context, namespace, account string) (string, error) {
	token, err := s.Kubectl(ctx, "create", "token", account, "--namespace="+namespace, "--duration=24h")
	return strings.TrimSpace(token), err
}

const kubeconfig = `apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]
`

func (s *Server) writeKubeconfig(user, token string) (string, error) {
	file := s.path(user + ".kubeconfig")
	return file, os.WriteFile(file, fmt.Appendf(nil, kubeconfig, s.URL, s.CAFile, token), 0o600)
}
