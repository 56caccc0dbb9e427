global:
  slack_api_url_file: /run/secrets/slack_webhook_url

templates:
  - slack.tmpl

route:
  receiver: chat
  group_by: [alertname, cluster, namespace]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 4h
  routes:
    # Short timers: a repair starts only from a notification, so a refused one is tried again at the next repeat.
    - receiver: remediator
      matchers: ['alertname =~ "PinotStalledCommit|PinotFreshnessBreached|PinotCriticalLag|PinotNoConsumingSegments|PinotRecordsMissing|PinotAllRecordsDropped|PinotRowsDropped|PinotReplicasDiverged|PinotCopiesMissing|PinotServerDown|PinotServerHung|PinotGuardHeartbeat"']
      group_by: [alertname, cluster, namespace, table, server]
      group_wait: 1s
      group_interval: 15s
      repeat_interval: 2m
      continue: true
      routes:
        # The remediator gives no all-clear unless it has had a heartbeat within 45 s.
        - matchers: ['alertname = "PinotGuardHeartbeat"']
          group_interval: 5s
          repeat_interval: 10s
    - receiver: nobody
      matchers: ['alertname = "PinotGuardHeartbeat"']
    # Each table pages by itself. To page through PagerDuty, name that receiver here.
    - receiver: pager
      matchers: ['alertname =~ "PinotPartitionDown|PinotAllRecordsDropped|PinotRepairLostRows|PinotServerNotBack|PinotReplicaStuck"']
      group_by: [alertname, cluster, namespace, table, scope]
      group_wait: 10s
      repeat_interval: 1h
    # A table's dropped records do not wait behind another's.
    - receiver: chat
      matchers: ['alertname = "PinotRowsDropped"']
      group_by: [alertname, cluster, namespace, table]
      group_wait: 10s
    # Without this, an alert that matched the first route would go nowhere else.
    - receiver: chat

inhibit_rules:
  - source_matchers: ['alertname =~ "PinotStalledCommit|PinotFreshnessBreached"']
    target_matchers: ['alertname = "PinotCriticalLag"']
    equal: [cluster, namespace, table]
  - source_matchers: ['alertname = "PinotStalledCommit"']
    target_matchers: ['alertname = "PinotTableStale"']
    equal: [cluster, namespace, table]
  - source_matchers: ['alertname = "PinotServerHung"']
    target_matchers: ['alertname = "PinotServersNotAnswering"']
    equal: [cluster, namespace]

receivers:
  - name: nobody
  - name: remediator
    webhook_configs:
      - url: http://pinot-remediator:9781/webhook
        send_resolved: true
        http_config:
          authorization:
            credentials_file: /run/secrets/webhook_key
  - name: chat
    slack_configs:
      - send_resolved: true
        title: '{{ template "pinot.title" . }}'
        fallback: '{{ template "pinot.title" . }}'
        text: '{{ template "pinot.text" . }}'
  - name: pager
    slack_configs:
      - send_resolved: true
        pretext: '{{ if eq .Status "firing" }}<!channel>{{ end }}'
        title: '{{ template "pinot.title" . }}'
        fallback: '{{ template "pinot.title" . }}'
        text: '{{ template "pinot.text" . }}'
  - name: pagerduty
    pagerduty_configs:
      - routing_key_file: /run/secrets/pagerduty_key
        description: '{{ (index .Alerts 0).Annotations.summary }}'
        severity: critical
        class: '{{ .CommonLabels.alertname }}'
        component: '{{ .CommonLabels.table }}'
        group: '{{ .CommonLabels.cluster }}'
        details:
          description: '{{ (index .Alerts 0).Annotations.description }}'
        links:
          - {text: Incident, href: '{{ (index .Alerts 0).Annotations.incident_url }}'}
          - {text: Dashboard, href: '{{ (index .Alerts 0).Annotations.dashboard_url }}'}
          - {text: Runbook, href: '{{ (index .Alerts 0).Annotations.runbook_url }}'}
