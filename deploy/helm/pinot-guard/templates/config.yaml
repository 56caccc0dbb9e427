apiVersion: v1
kind: ConfigMap
metadata: {{- include "guard.metadata" (dict "root" . "component" "config") | nindent 2 }}
data: {{- dict "guard.yml" (printf "%s\n" (include "guard.config" .)) | toYaml | nindent 2 }}
