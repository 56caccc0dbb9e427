global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - overrides.yml
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

# The cluster label ties an exporter to its remediator, and keeps several Pinot clusters apart.
scrape_configs:
  - job_name: pinot-exporter
    # A stall may wait this long for its repair. A scrape sends nothing to Pinot.
    scrape_interval: 10s
    static_configs:
      - targets: [pinot-exporter:9780]
        labels: {cluster: pinot}
  - job_name: pinot-remediator
    static_configs:
      - targets: [pinot-remediator:9781]
        labels: {cluster: pinot}
