package kube

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/pinot-guard/pinot-guard/e2e/internal/tools"
)

// clients are the administrator's. The generated clientset would add every API group to the build.
type clients struct {
	core, policy *rest.RESTClient
}

func (s *Server) connect(token string) error {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), policyv1.AddToScheme(scheme)); err != nil {
		return err
	}
	client := func(path string, version schema.GroupVersion) (*rest.RESTClient, error) {
		return rest.RESTClientFor(&rest.Config{
			Host:            s.URL,
			APIPath:         path,
			BearerToken:     token,
			TLSClientConfig: rest.TLSClientConfig{CAFile: s.CAFile},
			ContentConfig:   rest.ContentConfig{GroupVersion: &version, NegotiatedSerializer: serializer.NewCodecFactory(scheme).WithoutConversion()},
			QPS:             -1,
			Timeout:         time.Minute,
		})
	}
	var err error
	s.core, err = client("/api", corev1.SchemeGroupVersion)
	if err != nil {
		return err
	}
	s.policy, err = client("/apis", policyv1.SchemeGroupVersion)
	return err
}

// Kubectl runs kubectl as the administrator, and returns its standard output.
func (s *Server) Kubectl(ctx context.Context, args ...string) (string, error) {
	return s.run(ctx, "kubectl", "", args)
}

// Apply gives YAML documents to kubectl apply.
func (s *Server) Apply(ctx context.Context, manifests string) error {
	_, err := s.run(ctx, "kubectl", manifests, []string{"apply", "--server-side", "--filename=-"})
	return err
}

// Helm runs helm as the administrator, and returns its standard output. No pod ever runs, so do not pass --wait.
func (s *Server) Helm(ctx context.Context, args ...string) (string, error) {
	return s.run(ctx, "helm", "", args)
}

func (s *Server) run(ctx context.Context, name, input string, args []string) (string, error) {
	program, err := tools.Program(ctx, name)
	if err != nil {
		return "", err
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = s.environment()
	cmd.Stdin = strings.NewReader(input)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return string(stdout), fmt.Errorf("%s %s: %w\n%s", name, strings.Join(args, " "), err, stderr.String())
	}
	return string(stdout), nil
}

// environment leaves out the developer's own settings, some of which would point Helm at another cluster.
func (s *Server) environment() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.programs.Dir(), "KUBECONFIG=" + s.Kubeconfig}
}
