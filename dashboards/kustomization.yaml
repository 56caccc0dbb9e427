# The dashboards as ConfigMaps, which the Grafana of kube-prometheus-stack picks up by their label.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
generatorOptions:
  disableNameSuffixHash: true
  labels: {grafana_dashboard: "1"}
configMapGenerator:
  - name: pinot-guard-dashboards
    files:
      - pinot-guard-fleet.json=fleet.json
      - pinot-guard-table.json=table.json
      - pinot-guard-servers.json=servers.json
      - pinot-guard-guard.json=guard.json
      - pinot-guard-freshness.json=freshness.json
