package restart

import (
	"context"

	corev1 "k8s.io/api/core/v1"
)

// OwnEviction is the annotation on each eviction that we ask for. It has passed our checks already.
const OwnEviction = "pinot-guard/checked"

// A Pod is one that the selector picks.
type Pod struct {
	Namespace, Name        string
	IsRunning, Terminating bool
	// Servers are those that may be running in it.
	Servers []string
}

// A PodLister is a Way that knows pods.
type PodLister interface {
	// Pods lists the selected pods, and matches some servers to them.
	Pods(ctx context.Context, servers []string) ([]Pod, error)
}

func (k kubernetes) Pods(ctx context.Context, servers []string) ([]Pod, error) {
	selected, err := k.listPods(ctx)
	pods := make([]Pod, len(selected))
	for i, pod := range selected {
		pods[i] = Pod{Namespace: pod.Namespace, Name: pod.Name, IsRunning: pod.Status.Phase == corev1.PodRunning, Terminating: pod.DeletionTimestamp != nil}
	}
	for _, server := range servers {
		address, unusable := parseInstance(server)
		for i, pod := range selected {
			if unusable == nil && runsIn(address, pod) {
				pods[i].Servers = append(pods[i].Servers, server)
			}
		}
	}
	return pods, err
}
