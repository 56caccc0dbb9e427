{{- $keys := .Values.remediator.existingSecret }}
{{- if has $keys (append (.Values.exporter.fileSecrets | default list) .Values.exporter.existingSecret) }}
{{- fail (printf "the secret %s has the remediator's keys, which can change Pinot: give exporter.existingSecret and exporter.fileSecrets a secret of their own" $keys) }}
{{- end }}
{{- $total := int .Values.exporter.shards }}
{{- range $shard := until $total }}
{{- $exporter := dict "root" $ "component" "exporter" "labels" (dict "pinot-guard/shard" (toString $shard)) }}
{{- $name := printf "%s-exporter-%d" (include "guard.name" $) $shard }}
{{- $flags := list (printf "--shard=%d" $shard) (printf "--total-shards=%d" $total) }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "guard.metadata" (merge (dict "name" $name) $exporter) | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels:
      {{- include "guard.componentSelector" $exporter | nindent 6 }}
      {{- toYaml $exporter.labels | nindent 6 }}
  template: {{- include "guard.pod" (merge (dict "port" 9780 "flags" $flags "readyPath" "/-/ready" "token" false) $exporter) | nindent 4 }}
{{- end }}
