package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Pod describes a pod to create. Only Namespace and Name are required.
type Pod struct {
	Namespace, Name string
	Labels          map[string]string
	// Service is the headless service of the pod's StatefulSet, which gives the pod its DNS name. A pod with none is on the node's network.
	Service string
	IP      string
	Ports   []int32
}

// A PodState is what the API server holds of a pod.
type PodState struct {
	UID string
	// Terminating is true from an eviction or a deletion until RemovePod.
	Terminating bool
}

// CreatePod makes a pod that is Running and Ready, and returns its UID.
func (s *Server) CreatePod(ctx context.Context, pod Pod) (string, error) {
	var created corev1.Pod
	if err := s.core.Post().Namespace(pod.Namespace).Resource("pods").Body(pod.object()).Do(ctx).Into(&created); err != nil {
		return "", fmt.Errorf("create the pod %s/%s: %w", pod.Namespace, pod.Name, err)
	}
	created.Status.Phase = corev1.PodRunning
	created.Status.PodIP = pod.IP
	created.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	err := s.core.Put().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("status").Body(&created).Do(ctx).Error()
	if err != nil {
		return "", fmt.Errorf("set the status of the pod %s/%s: %w", pod.Namespace, pod.Name, err)
	}
	return string(created.UID), nil
}

func (p Pod) object() *corev1.Pod {
	container := corev1.Container{Name: "main", Image: "never-pulled"}
	for _, port := range p.Ports {
		container.Ports = append(container.Ports, corev1.ContainerPort{ContainerPort: port})
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: p.Name, Labels: p.Labels},
		// A pod that is on no node would vanish at once when evicted, and never be terminating.
		Spec: corev1.PodSpec{NodeName: "node", Containers: []corev1.Container{container}},
	}
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "set", UID: "uid-of-the-set", Controller: new(true)}}
	pod.Spec.HostNetwork = p.Service == ""
	if p.Service != "" {
		pod.Spec.Hostname = p.Name
		pod.Spec.Subdomain = p.Service
	}
	return pod
}

// PodState reads a pod. It is an error if there is none.
func (s *Server) PodState(ctx context.Context, namespace, name string) (PodState, error) {
	var pod corev1.Pod
	if err := s.core.Get().Namespace(namespace).Resource("pods").Name(name).Do(ctx).Into(&pod); err != nil {
		return PodState{}, fmt.Errorf("read the pod %s/%s: %w", namespace, name, err)
	}
	return PodState{UID: string(pod.UID), Terminating: pod.DeletionTimestamp != nil}, nil
}

// RemovePod deletes a pod at once, as a kubelet does when the containers of a terminating pod have stopped.
func (s *Server) RemovePod(ctx context.Context, namespace, name string) error {
	err := s.core.Delete().Namespace(namespace).Resource("pods").Name(name).Body(metav1.NewDeleteOptions(0)).Do(ctx).Error()
	if err != nil {
		return fmt.Errorf("remove the pod %s/%s: %w", namespace, name, err)
	}
	return nil
}
