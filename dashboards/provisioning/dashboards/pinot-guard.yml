apiVersion: 1
providers:
  - name: pinot-guard
    folder: Pinot Guard
    type: file
    options: {path: /etc/grafana/dashboards}
