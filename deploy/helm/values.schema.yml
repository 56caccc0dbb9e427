# make generate turns this into pinot-guard/values.schema.json. It adds the definitions
# Config, from the config file's Go types, and threshold and fleetThreshold, from internal/threshold.
$schema: http://json-schema.org/draft-07/schema#
type: object
additionalProperties: false
required: [image, cluster, pinot, config, exporter, remediator, restarts, evictions, links, monitoring, ingress, networkPolicy, pods]
properties:
  global: {type: object} # Helm adds it to a subchart's values
  image:
    type: object
    additionalProperties: false
    required: [repository, tag, pullPolicy]
    properties:
      repository: {$ref: "#/definitions/text"}
      tag: {$ref: "#/definitions/text"}
      pullPolicy: {enum: [Always, IfNotPresent, Never]}
      pullSecrets: {$ref: "#/definitions/texts"}
  cluster: {$ref: "#/definitions/text"}
  pinot:
    type: object
    additionalProperties: false
    required: [release]
    properties:
      release: {type: string, pattern: "^[a-z0-9][a-z0-9.-]*$"}
      namespace: {type: string, pattern: "^[a-z0-9-]*$"}
      controllerURLs: {$ref: "#/definitions/texts"}
      brokerURLs: {$ref: "#/definitions/texts"}
      tableInclude: {$ref: "#/definitions/texts"}
      tableExclude: {$ref: "#/definitions/texts"}
  config: {$ref: "#/definitions/Config"}
  exporter:
    type: object
    additionalProperties: false
    required: [shards]
    properties:
      shards: {type: integer, minimum: 1}
      existingSecret: {type: string}
      fileSecrets: {$ref: "#/definitions/texts"}
      extraArgs: {$ref: "#/definitions/flags"}
      resources: {$ref: "#/definitions/resources"}
      serviceAccountAnnotations: {$ref: "#/definitions/pairs"}
  remediator:
    type: object
    additionalProperties: false
    required: [autoRemediate, dryRun, existingSecret, journal]
    properties:
      autoRemediate: {type: boolean}
      dryRun: {type: boolean}
      externalURL: {$ref: "#/definitions/optionalURL"}
      existingSecret: {$ref: "#/definitions/text"}
      fileSecrets: {$ref: "#/definitions/texts"}
      extraArgs: {$ref: "#/definitions/flags"}
      resources: {$ref: "#/definitions/resources"}
      serviceAccountAnnotations: {$ref: "#/definitions/pairs"}
      journal:
        type: object
        additionalProperties: false
        required: [size]
        properties:
          size: {$ref: "#/definitions/text"}
          storageClass: {type: string}
  restarts:
    type: object
    additionalProperties: false
    properties:
      enabled: {type: boolean}
      selector: {type: string}
      pods: {$ref: "#/definitions/texts"}
  evictions: {$ref: "#/definitions/switch"}
  thresholds:
    type: object
    propertyNames: {$ref: "#/definitions/threshold"}
    additionalProperties: {type: number, minimum: 0}
  overrides:
    type: array
    items:
      type: object
      additionalProperties: false
      required: [threshold, value]
      properties:
        threshold: {$ref: "#/definitions/threshold"}
        value: {type: number, minimum: 0}
        table: {$ref: "#/definitions/text"}
        team: {$ref: "#/definitions/text"}
        tier: {$ref: "#/definitions/text"}
        cluster: {$ref: "#/definitions/text"}
      # The rules would ignore an override that names nobody, and give one of a fleet's threshold to all tables.
      if:
        properties:
          threshold: {$ref: "#/definitions/fleetThreshold"}
      then:
        propertyNames: {enum: [threshold, value]}
      else:
        anyOf: [{required: [table]}, {required: [team]}, {required: [tier]}]
  links:
    type: object
    additionalProperties: false
    properties:
      grafana: {$ref: "#/definitions/optionalURL"}
      docs: {$ref: "#/definitions/optionalURL"}
  monitoring:
    type: object
    additionalProperties: false
    required: [serviceMonitor, rules, alertmanagerConfig, dashboards]
    properties:
      labels: {$ref: "#/definitions/pairs"}
      serviceMonitor:
        type: object
        additionalProperties: false
        properties:
          enabled: {type: boolean}
          intervalSeconds: {type: integer, minimum: 1, maximum: 30}
      rules: {$ref: "#/definitions/switch"}
      alertmanagerConfig: {$ref: "#/definitions/switch"}
      dashboards:
        type: object
        additionalProperties: false
        properties:
          enabled: {type: boolean}
          labels: {$ref: "#/definitions/pairs"}
  ingress:
    type: object
    additionalProperties: false
    properties:
      enabled: {type: boolean}
      host: {type: string}
      className: {type: string}
      tlsSecret: {type: string}
      annotations: {$ref: "#/definitions/pairs"}
  networkPolicy:
    type: object
    additionalProperties: false
    required: [monitoringFrom]
    properties:
      enabled: {type: boolean}
      # Kubernetes reads an empty list of peers as everyone.
      monitoringFrom: {type: array, minItems: 1, items: {$ref: "#/definitions/peer"}}
      pageFrom: {type: array, items: {$ref: "#/definitions/peer"}}
  pods:
    type: object
    additionalProperties: false
    properties:
      labels: {$ref: "#/definitions/pairs"}
      annotations: {$ref: "#/definitions/pairs"}
      nodeSelector: {$ref: "#/definitions/pairs"}
      tolerations: {type: array, items: {type: object}}
      affinity: {type: object}
      priorityClassName: {type: string}
      securityContext: {type: object}
definitions:
  text: {type: string, minLength: 1}
  texts: {type: array, items: {$ref: "#/definitions/text"}}
  pairs: {type: object, additionalProperties: {type: string}}
  flags: {type: array, items: {type: string, pattern: "^--"}}
  optionalURL: {type: string, pattern: '^(https?://\S+)?$'}
  switch:
    type: object
    additionalProperties: false
    properties:
      enabled: {type: boolean}
  resources:
    type: object
    additionalProperties: false
    properties:
      requests: {$ref: "#/definitions/quantities"}
      limits: {$ref: "#/definitions/quantities"}
  quantities:
    type: object
    propertyNames: {enum: [cpu, memory, ephemeral-storage]}
    additionalProperties: {type: [string, number]}
  peer:
    type: object
    additionalProperties: false
    minProperties: 1
    properties:
      namespaceSelector: {$ref: "#/definitions/selector"}
      podSelector: {$ref: "#/definitions/selector"}
      ipBlock: {type: object}
  # A selector with a mistyped key would be empty, and select everything.
  selector:
    type: object
    additionalProperties: false
    properties:
      matchLabels: {$ref: "#/definitions/pairs"}
      matchExpressions: {type: array, items: {type: object}}
