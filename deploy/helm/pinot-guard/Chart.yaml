apiVersion: v2
name: pinot-guard
description: A Prometheus exporter and a remediator for Apache Pinot's real-time ingestion
type: application
version: 0.1.0
kubeVersion: ">=1.22.0-0"
