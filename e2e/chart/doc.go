// Package chart tests the Helm chart and the Kustomize files against a real Kubernetes API server. It needs no Pinot.
package chart
