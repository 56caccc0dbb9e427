// Package kube runs a real Kubernetes API server on loopback, with RBAC and service account tokens.
// There is no kubelet and no controller manager, so the package does the part of their work that the tests need.
package kube

import (
	"context"
	"crypto/rand"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"k8s.io/client-go/util/keyutil"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// A Server is kube-apiserver and its etcd.
type Server struct {
	URL string
	// CAFile holds the certificate that the server is trusted by.
	CAFile string
	// Kubeconfig is the file of a user who may do everything.
	Kubeconfig string

	programs *stack.Programs
	clients
}

// Start waits until the server takes pods in the namespace "default". If it fails, nothing is left running.
func Start(ctx context.Context) (_ *Server, err error) {
	programs, err := stack.NewPrograms()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			programs.Stop()
		}
	}()
	s := &Server{programs: programs}
	etcdURL, err := s.startEtcd(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.startAPIServer(ctx, etcdURL); err != nil {
		return nil, err
	}
	if err := s.CreateNamespace(ctx, "default"); err != nil {
		return nil, err
	}
	return s, nil
}

// Stop ends both processes and removes their data.
func (s *Server) Stop() { s.programs.Stop() }

// Logs returns the last lines of both processes' output.
func (s *Server) Logs(lines int) string { return s.programs.Logs(lines) }

func (s *Server) path(name string) string { return filepath.Join(s.programs.Dir(), name) }

func (s *Server) startEtcd(ctx context.Context) (string, error) {
	clientURL := "http://" + stack.FreeAddress()
	peerURL := "http://" + stack.FreeAddress()
	args := []string{
		"--data-dir=etcd-data",
		"--listen-client-urls=" + clientURL,
		"--advertise-client-urls=" + clientURL,
		"--listen-peer-urls=" + peerURL,
		"--initial-advertise-peer-urls=" + peerURL,
		"--initial-cluster=default=" + peerURL,
		"--unsafe-no-fsync",
	}
	return clientURL, s.programs.Start(ctx, "etcd", args, func() error {
		_, err := stack.Call(ctx, http.MethodGet, clientURL+"/health", "")
		return err
	})
}

func (s *Server) startAPIServer(ctx context.Context, etcdURL string) error {
	address := stack.FreeAddress()
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	s.URL = "https://" + address
	s.CAFile = s.path("certificates/apiserver.crt")
	adminToken := rand.Text()
	if err := s.writeCredentials(adminToken); err != nil {
		return err
	}
	args := []string{
		"--etcd-servers=" + etcdURL,
		"--bind-address=" + host,
		"--secure-port=" + port,
		"--advertise-address=" + host,
		"--endpoint-reconciler-type=none", // the others refuse a loopback address
		"--service-cluster-ip-range=10.96.0.0/16",
		"--cert-dir=certificates",
		"--authorization-mode=RBAC",
		"--token-auth-file=tokens.csv",
		"--service-account-issuer=" + s.URL,
		"--service-account-key-file=signing.key",
		"--service-account-signing-key-file=signing.key",
	}
	return s.programs.Start(ctx, "kube-apiserver", args, func() error {
		// The server writes its certificate as it starts, so a client cannot be made sooner.
		if err := s.connect(adminToken); err != nil {
			return err
		}
		return s.core.Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

func (s *Server) writeCredentials(adminToken string) error {
	key, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	if err := os.WriteFile(s.path("signing.key"), key, 0o600); err != nil {
		return err
	}
	if err := os.WriteFile(s.path("tokens.csv"), []byte(adminToken+",admin,admin,system:masters\n"), 0o600); err != nil {
		return err
	}
	s.Kubeconfig, err = s.writeKubeconfig("admin", adminToken)
	return err
}
