{{- if include "guard.listsPods" . }}
{{- /* Releases of one name, in two namespaces, may guard Pinot clusters that share a namespace. */}}
{{- $name := printf "%s-restarts-from-%s" (include "guard.name" .) .Release.Namespace }}
{{- $metadata := include "guard.metadata" (dict "root" . "name" $name "namespace" (include "guard.pinotNamespace" .)) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- $metadata | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  {{- if .Values.restarts.enabled }}
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
    {{- with .Values.restarts.pods }}
    resourceNames: {{ toJson . }}
    {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "guard.name" . }}-remediator
    namespace: {{ quote .Release.Namespace }}
{{- end }}
