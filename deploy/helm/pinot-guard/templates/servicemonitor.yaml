{{- if .Values.monitoring.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "guard.metadata" (dict "root" . "labels" .Values.monitoring.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "guard.selector" . | nindent 6 }}
  endpoints:
    {{- range list "exporter" "remediator" }}
    - port: {{ . }}
      interval: {{ $.Values.monitoring.serviceMonitor.intervalSeconds | default 10 }}s
      relabelings:
        - {action: replace, targetLabel: job, replacement: pinot-{{ . }}}
        {{- /* Prometheus expands $NAME in a replacement, and reads $$ as $. */}}
        - {action: replace, targetLabel: cluster, replacement: {{ replace "$" "$$" $.Values.cluster | quote }}}
    {{- end }}
{{- end }}
