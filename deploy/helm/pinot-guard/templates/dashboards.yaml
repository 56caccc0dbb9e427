{{- if .Values.monitoring.dashboards.enabled }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "guard.metadata" (dict "root" . "component" "dashboards" "labels" .Values.monitoring.dashboards.labels) | nindent 2 }}
data: {{- (.Files.Glob "files/dashboards/*.json").AsConfig | nindent 2 }}
{{- end }}
