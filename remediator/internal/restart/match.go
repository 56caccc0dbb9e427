package restart

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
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
