# Every value, with its default. docs/kubernetes.md has the steps of an installation.

# No image is published. Build the Dockerfile, and push the image to your registry.
image:
  repository: pinot-guard
  tag: latest
  pullPolicy: IfNotPresent
  pullSecrets: []

# The `cluster` label of the metrics and alerts. Give each Pinot cluster its own.
cluster: pinot

pinot:
  # The Helm release of Pinot's own chart, and its namespace. By default that is the namespace of this release.
  release: pinot
  namespace: ""
  # By default, the controller's service of that release.
  controllerURLs: []
  # By default, queries go through the controller.
  brokerURLs: []
  # Names, globs or regular expressions. By default, all tables.
  tableInclude: []
  tableExclude: []

# The config file of both programs (docs/configuration.md). It becomes a ConfigMap, so put no secret in it.
config:
  kafka:
    # Without Kafka access, a new partition goes unseen, and repairs have less evidence.
    enabled: false

exporter:
  # One pod for each shard (docs/scale.md).
  shards: 1
  # An existing secret with the exporter's environment, such as PINOT_CONTROLLER_AUTH_TOKEN. It must not be the remediator's.
  existingSecret: ""
  # Existing secrets whose keys become files in /etc/pinot-guard-secrets, for the config to name.
  fileSecrets: []
  # More flags, such as --poll.interval=30s.
  extraArgs: []
  # The limit has room for 16,000 partitions of two replicas in each shard.
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 768Mi}
  serviceAccountAnnotations: {}

remediator:
  # The two gates. Pinot is changed only with autoRemediate: true and dryRun: false.
  autoRemediate: false
  dryRun: true
  # Where people reach the page. By default, the Ingress, or else http://localhost:9781, which suits kubectl port-forward.
  externalURL: ""
  # An existing secret with the remediator's environment. It must have PINOT_GUARD_WEBHOOK_KEY.
  # It may have PINOT_GUARD_READ_KEY, SLACK_WEBHOOK_URL and Pinot's logins.
  existingSecret: pinot-guard
  fileSecrets: []
  extraArgs: []
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 512Mi}
  serviceAccountAnnotations: {}
  # The journal's volume. Kubernetes does not let an upgrade change these two.
  journal:
    size: 1Gi
    storageClass: ""

# Allows the remedy restart-server, and lets the remediator list and evict the pods of Pinot's namespace.
restarts:
  enabled: false
  # The labels of the servers' pods. By default, those that Pinot's chart gives them.
  selector: ""
  # If you name the servers' pods, Kubernetes lets the remediator evict no others.
  pods: []

# Holds back the eviction of a server's pod, as by kubectl drain, until its restart is safe (docs/restart.md).
# It lets the remediator list the pods of Pinot's namespace, and goes by restarts.selector.
evictions:
  enabled: false

# Thresholds for all tables (docs/alerts.md), such as {lag_records: 100000}.
thresholds: {}
# Thresholds of a table, a team or a tier, such as [{table: orders, threshold: stall_seconds, value: 900}].
overrides: []

# The base addresses of the links in alerts. Without docs, the remediator serves the runbooks.
links:
  grafana: http://localhost:3000
  docs: ""

# The first three objects need prometheus-operator.
monitoring:
  # The labels by which your Prometheus and Alertmanager select these objects.
  labels:
    release: kube-prometheus-stack
  serviceMonitor:
    enabled: true
    # A stall may wait this long for its repair. The rules need 30 or less.
    intervalSeconds: 10
  # The rules and the dashboards cover every Pinot cluster that a Prometheus sees. Enable them in one release only.
  rules:
    enabled: true
  # The route to the remediator. It takes only copies of the alerts, which the rules then make.
  # So if any release enables it, the release with the rules must enable it too.
  alertmanagerConfig:
    enabled: true
  dashboards:
    enabled: true
    labels:
      grafana_dashboard: "1"

# Leads to the remediator's page.
ingress:
  enabled: false
  host: ""
  className: ""
  # An existing secret with the certificate for the host.
  tlsSecret: ""
  annotations: {}

# Limits who may connect to the two programs. It does not limit where they connect to.
# It is off, because it would cut off a Prometheus or an Alertmanager that monitoringFrom does not name.
networkPolicy:
  enabled: false
  # Prometheus and Alertmanager.
  monitoringFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  # Who else may reach the remediator, such as your ingress controller.
  pageFrom: []

# For all pods.
pods:
  labels: {}
  annotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  securityContext:
    runAsNonRoot: true
    runAsUser: 65534
    fsGroup: 65534
    seccompProfile: {type: RuntimeDefault}
