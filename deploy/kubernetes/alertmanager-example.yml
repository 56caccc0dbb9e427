# An example of your own Alertmanager config, to which the operator adds our route. It is not applied with the manifests.
# With kube-prometheus-stack it goes under alertmanager.config, and alertmanager.alertmanagerSpec.secrets names the two secrets.
route:
  receiver: chat
  group_by: [alertname, cluster, namespace]
  routes:
    # The remediator has had these already. This route must come before any other of yours that can match them.
    - receiver: "null"
      matchers: ['only_for="remediator"']
    # Each table pages by itself.
    - receiver: pagerduty
      matchers: ['alertname=~"PinotPartitionDown|PinotAllRecordsDropped|PinotRepairLostRows|PinotServerNotBack|PinotReplicaStuck"']
      group_by: [alertname, cluster, namespace, table, scope]
      group_wait: 10s
      repeat_interval: 1h
    # A table's dropped records do not wait behind another's.
    - receiver: chat
      matchers: ['alertname="PinotRowsDropped"']
      group_by: [alertname, cluster, namespace, table]
      group_wait: 10s

receivers:
  - name: "null"
  - name: chat
    slack_configs:
      - api_url_file: /etc/alertmanager/secrets/slack/url
        send_resolved: true
  - name: pagerduty
    pagerduty_configs:
      - routing_key_file: /etc/alertmanager/secrets/pagerduty/key
        description: '{{ (index .Alerts 0).Annotations.summary }}'
        severity: critical
        details:
          description: '{{ (index .Alerts 0).Annotations.description }}'
        links:
          - {text: Incident, href: '{{ (index .Alerts 0).Annotations.incident_url }}'}
          - {text: Runbook, href: '{{ (index .Alerts 0).Annotations.runbook_url }}'}
