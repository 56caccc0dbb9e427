package restart

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// podsOf returns those of the pods that the server may be running in.
func podsOf(server instance, pods []corev1.Pod) []corev1.Pod {
	var matches []corev1.Pod
	for _, pod := range pods {
		if runsIn(server, pod) {
			matches = append(matches, pod)
		}
	}
	return matches
}

func runsIn(server instance, pod corev1.Pod) bool {
	if ip, err := netip.ParseAddr(server.host); err == nil {
		// Pods on their node's network share its address, and differ only by port.
		return hasAddress(pod, ip) && hasPort(pod, server.port)
	}
	return hasName(pod, strings.ToLower(server.host))
}

// whyNotBack says why an eviction would not bring the same server back, or is empty. Pinot knows a server by its
// host, so a pod with another name or address joins as a new one, and the old one's segments stay unserved.
func whyNotBack(server instance, pod corev1.Pod) string {
	owner := metav1.GetControllerOf(&pod)
	_, err := netip.ParseAddr(server.host)
	byAddress := err == nil
	switch {
	case owner == nil:
		return "no controller would make it again"
	case byAddress && !pod.Spec.HostNetwork:
		return "Pinot knows it by its IP address, and a new pod would get another (set pinot.set.instance.id.to.hostname)"
	case !byAddress && pod.Spec.Hostname == "" && owner.Kind != "StatefulSet":
		return "Pinot knows it by its name, and a new pod would get another"
	}
	return ""
}

// hasName reports whether host is <hostname>.<subdomain>.<namespace>.svc.<cluster domain>, or that name cut short
// before the domain. The API server does not tell the cluster's domain, so any is accepted.
func hasName(pod corev1.Pod, host string) bool {
	name := []string{cmp.Or(pod.Spec.Hostname, pod.Name)}
	if pod.Spec.Subdomain == "" {
		return host == name[0]
	}
	name = append(name, pod.Spec.Subdomain, pod.Namespace, "svc")
	for parts := 1; parts <= len(name); parts++ {
		if host == strings.Join(name[:parts], ".") {
			return true
		}
	}
	return strings.HasPrefix(host, strings.Join(name, ".")+".")
}

func hasAddress(pod corev1.Pod, ip netip.Addr) bool {
	// A pod that has ended still shows its address, which another pod may have by now.
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return false
	}
	return slices.ContainsFunc(pod.Status.PodIPs, func(own corev1.PodIP) bool {
		parsed, err := netip.ParseAddr(own.IP)
		return err == nil && parsed == ip
	})
}

func hasPort(pod corev1.Pod, port uint16) bool {
	for _, container := range pod.Spec.Containers {
		for _, declared := range container.Ports {
			if declared.ContainerPort == int32(port) {
				return true
			}
		}
	}
	return false
}
