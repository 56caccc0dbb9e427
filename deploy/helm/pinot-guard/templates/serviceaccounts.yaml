{{- range $component := list "exporter" "remediator" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "guard.metadata" (dict "root" $ "component" $component) | nindent 2 }}
  {{- with (get $.Values $component).serviceAccountAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: false
{{- end }}
