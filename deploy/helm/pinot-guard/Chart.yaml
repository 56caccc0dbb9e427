apiVersion: v2
name: pinot-guard
description: A Prometheus exporter and a remediator for Apache Pinot's real-time ingestion
type: application
version: "1.0.0"
appVersion: "1.0.0"
kubeVersion: ">=1.22.0-0"
annotations:
  artifacthub.io/category: monitoring-logging
  artifacthub.io/license: Apache-2.0
