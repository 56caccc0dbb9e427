// Package eviction tests the eviction of a server's pod against a real Kubernetes API server. It needs no Pinot.
package eviction
