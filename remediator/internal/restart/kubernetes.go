package restart

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/pinot-guard/pinot-guard/shared/config"
)

// kubernetes evicts a server's pod, which its StatefulSet then makes again.
// It needs two rights in the namespace: to list pods, and to create pods/eviction.
type kubernetes struct {
	client    *rest.RESTClient
	namespace string
	selector  labels.Selector
}

func newKubernetes(settings config.RestartKubernetes) (Way, error) {
	if len(validation.IsDNS1123Label(settings.Namespace)) > 0 {
		return nil, fmt.Errorf("restart.kubernetes: %q is not the name of a namespace", settings.Namespace)
	}
	selector, err := labels.Parse(settings.Selector)
	if err != nil {
		return nil, fmt.Errorf("restart.kubernetes: selector: %w", err)
	}
	if selector.Matches(labels.Set{}) {
		return nil, fmt.Errorf("restart.kubernetes: the selector %q selects even a pod with no labels: name a label of the servers, such as component=server", settings.Selector)
	}
	if err := settings.CheckFile(); err != nil {
		return nil, fmt.Errorf("restart.kubernetes: %w", err)
	}
	client, err := newKubeClient(settings.KubeconfigFile)
	if err != nil {
		return nil, fmt.Errorf("restart.kubernetes: %w", err)
	}
	return kubernetes{client: client, namespace: settings.Namespace, selector: selector}, nil
}

func (k kubernetes) Locate(ctx context.Context, server string) (Target, error) {
	address, err := parseInstance(server)
	if err != nil {
		return Target{}, err
	}
	pods, err := k.listPods(ctx)
	if err != nil {
		return Target{}, err
	}
	target, err := k.onlyTarget(server, address, pods)
	if err != nil {
		return Target{}, err
	}
	// A dry run passes through RBAC, admission and the disruption budgets as the eviction would.
	if err := k.evict(ctx, target, []string{metav1.DryRunAll}); err != nil {
		return Target{}, err
	}
	return target, nil
}

func (k kubernetes) Restart(ctx context.Context, target Target, _ Cause) error {
	// The journal outlives a change of the config.
	isOurs := target.Namespace == k.namespace && target.Pod != "" && target.UID != ""
	if !isOurs {
		return refuse(NoSingleTarget, "The server %s was not located in the namespace %s, which the config now names. Try again.", target.Server, k.namespace)
	}
	return k.evict(ctx, target, nil)
}

func (k kubernetes) listPods(ctx context.Context) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := k.client.Get().Namespace(k.namespace).Resource("pods").Param("labelSelector", k.selector.String()).MaxRetries(0).Do(ctx).Into(&list)
	if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
		return nil, refuse(Denied, "Kubernetes does not let the remediator list the pods of the namespace %s (%s). %s", k.namespace, excerpt(err.Error()), grantRights)
	}
	if err != nil {
		return nil, fmt.Errorf("list the pods of the namespace %s: %w", k.namespace, excerptError{err})
	}
	return list.Items, nil
}

func (k kubernetes) onlyTarget(server string, address instance, selected []corev1.Pod) (Target, error) {
	pods := podsOf(address, selected)
	if len(pods) == 0 {
		return Target{}, refuse(NoSingleTarget,
			"No pod with the labels %s in the namespace %s has the name, or the IP address and port, of %s. Check restart.kubernetes in the config, or restart the server by hand.",
			k.selector, k.namespace, server)
	}
	if len(pods) > 1 {
		return Target{}, refuse(NoSingleTarget,
			"Several pods in the namespace %s could be %s: %s. Narrow restart.kubernetes.selector, or restart the server by hand.", k.namespace, server, podNames(pods))
	}
	pod := pods[0]
	name := "pod " + k.namespace + "/" + pod.Name
	if pod.DeletionTimestamp != nil {
		return Target{}, refuse(NoSingleTarget, "The %s is already terminating. Wait for the pod that replaces it.", name)
	}
	if why := whyNotBack(address, pod); why != "" {
		return Target{}, refuse(NoSingleTarget, "The %s would not come back as %s: %s. Restart the server by hand.", name, server, why)
	}
	return Target{Server: server, Name: name, UID: string(pod.UID), Namespace: k.namespace, Pod: pod.Name}, nil
}

func podNames(pods []corev1.Pod) string {
	var names []string
	for _, pod := range pods {
		names = append(names, pod.Name)
	}
	return excerpt(strings.Join(names, ", "))
}

func (k kubernetes) evict(ctx context.Context, target Target, dryRun []string) error {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: k.namespace, Name: target.Pod, Annotations: map[string]string{OwnEviction: "true"}},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(target.UID), DryRun: dryRun},
	}
	// By default client-go sends a request ten more times while the reply has Retry-After, as a disruption budget's may.
	request := k.client.Post().Namespace(k.namespace).Resource("pods").Name(target.Pod).SubResource("eviction").MaxRetries(0)
	for _, stage := range dryRun {
		// Admission webhooks and the audit log see a dry run only in the query.
		request.Param("dryRun", stage)
	}
	// Reading the Status keeps a proxy's login page from passing for an eviction.
	err := request.Body(eviction).Do(ctx).Into(&metav1.Status{})
	if err != nil {
		return evictionError(target, err)
	}
	return nil
}
