// Package e2e tests Pinot Guard against a real Pinot, Kafka, Prometheus and Alertmanager. Run it with make e2e.
package e2e
