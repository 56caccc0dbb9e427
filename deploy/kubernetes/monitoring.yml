apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: pinot-guard
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: pinot-guard}
  endpoints:
    - port: exporter
      interval: 10s
      relabelings:
        - {action: replace, targetLabel: job, replacement: pinot-exporter}
        - {action: replace, targetLabel: cluster, replacement: PINOT_CLUSTER}
    - port: remediator
      interval: 10s
      relabelings:
        - {action: replace, targetLabel: job, replacement: pinot-remediator}
        - {action: replace, targetLabel: cluster, replacement: PINOT_CLUSTER}
---
# An alert that matches any route no longer goes to the default receiver. So this route matches only
# the heartbeat and the copies that the rules make for it, and never an alert that is meant for people.
apiVersion: monitoring.coreos.com/v1alpha1
kind: AlertmanagerConfig
metadata:
  name: pinot-guard
spec:
  route:
    receiver: remediator
    matchers:
      - {name: alertname, matchType: "=~", value: PinotStalledCommit|PinotFreshnessBreached|PinotCriticalLag|PinotNoConsumingSegments|PinotRecordsMissing|PinotAllRecordsDropped|PinotRowsDropped|PinotReplicasDiverged|PinotCopiesMissing|PinotServerDown|PinotServerHung|PinotGuardHeartbeat}
      - {name: only_for, matchType: "=", value: remediator}
    groupBy: [alertname, cluster, namespace, table, server]
    groupWait: 1s
    groupInterval: 15s
    repeatInterval: 2m
    routes:
      # The remediator gives no all-clear unless it has had a heartbeat within 45 s.
      - matchers: [{name: alertname, matchType: "=", value: PinotGuardHeartbeat}]
        groupInterval: 5s
        repeatInterval: 10s
  inhibitRules:
    - sourceMatch: [{name: alertname, matchType: "=~", value: PinotStalledCommit|PinotFreshnessBreached}]
      targetMatch: [{name: alertname, matchType: "=", value: PinotCriticalLag}]
      equal: [cluster, namespace, table]
    - sourceMatch: [{name: alertname, matchType: "=", value: PinotStalledCommit}]
      targetMatch: [{name: alertname, matchType: "=", value: PinotTableStale}]
      equal: [cluster, namespace, table]
    - sourceMatch: [{name: alertname, matchType: "=", value: PinotServerHung}]
      targetMatch: [{name: alertname, matchType: "=", value: PinotServersNotAnswering}]
      equal: [cluster, namespace]
  receivers:
    - name: remediator
      webhookConfigs:
        - url: http://pinot-guard.NAMESPACE.svc:9781/webhook
          sendResolved: true
          httpConfig:
            authorization:
              credentials: {name: pinot-guard, key: PINOT_GUARD_WEBHOOK_KEY}
