package restart

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/pinot-guard/pinot-guard/internal/redact"
)

// newKubeClient returns a client for pods. The generated clientset would add every API group to the binary.
func newKubeClient(kubeconfigFile string) (*rest.RESTClient, error) {
	settings, err := kubeLogin(kubeconfigFile)
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), policyv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	settings.APIPath = "/api"
	settings.GroupVersion = &corev1.SchemeGroupVersion
	settings.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	settings.UserAgent = "pinot-guard"
	settings.WarningHandler = rest.NoWarnings{}
	transport, err := rest.TransportFor(settings)
	if err != nil {
		return nil, err
	}
	return rest.RESTClientForConfigAndClient(settings, clientThatSendsOnce(transport))
}

var errNoServiceAccount = errors.New("no service account to log in with; mount its token, or set kubeconfig_file outside a cluster")

// kubeLogin never falls back on $KUBECONFIG or ~/.kube, which may name any cluster.
func kubeLogin(file string) (*rest.Config, error) {
	if file == "" {
		settings, err := rest.InClusterConfig()
		if err != nil {
			return nil, fmt.Errorf("%w: %w", errNoServiceAccount, err)
		}
		return settings, nil
	}
	loaded, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: file}).Load()
	if err != nil {
		return nil, fmt.Errorf("kubeconfig_file: %w", err)
	}
	settings, err := clientcmd.NewNonInteractiveClientConfig(*loaded, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("kubeconfig_file: %s names no cluster: set its current-context", file)
	}
	if err != nil {
		var secrets redact.Secrets // client-go quotes a proxy-url that it cannot parse, with its password
		for _, cluster := range loaded.Clusters {
			secrets.Add(cluster.ProxyURL)
		}
		return nil, fmt.Errorf("kubeconfig_file: %w", secrets.Error(err))
	}
	return settings, nil
}
