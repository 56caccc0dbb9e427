apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

# What there is to set: the namespace, the image, the three literals, and the label by which your Prometheus selects monitors and rules.
namespace: pinot
images:
  - {name: pinot-guard, newName: pinot-guard, newTag: latest}
labels:
  - pairs: {release: kube-prometheus-stack}
configMapGenerator:
  - name: pinot-guard-settings
    literals:
      - PINOT_CONTROLLER_URL=http://pinot-controller:9000
      - PINOT_CLUSTER=pinot
      # Where people reach the page. This address suits kubectl port-forward.
      - PINOT_GUARD_EXTERNAL_URL=http://localhost:9781
  # With a fixed name, a change reaches the running pod, which reloads it.
  - name: pinot-guard-config
    files: [guard.yml]
    options: {disableNameSuffixHash: true}

resources:
  - statefulset.yml
  - monitoring.yml
  - prometheusrule.yml
  - ../../dashboards

# To let the remediator restart servers, add this, and name the remedy in guard.yml.
# components: [restarts]

replacements:
  - source: {kind: ConfigMap, name: pinot-guard-settings, fieldPath: data.PINOT_CLUSTER}
    targets:
      - select: {kind: ServiceMonitor}
        fieldPaths: ["spec.endpoints.*.relabelings.[targetLabel=cluster].replacement"]
  - source: {kind: Service, fieldPath: metadata.namespace}
    targets:
      - select: {kind: AlertmanagerConfig}
        fieldPaths: [spec.receivers.0.webhookConfigs.0.url]
        options: {delimiter: ".", index: 1}
