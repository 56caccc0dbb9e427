{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- if and .Values.ingress.enabled (not $policy.pageFrom) }}
{{- fail "the NetworkPolicy would shut the Ingress out: name your ingress controller in networkPolicy.pageFrom" }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "guard.metadata" (dict "root" .) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "guard.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from: {{- toYaml $policy.monitoringFrom | nindent 8 }}
      ports: [{port: 9780}, {port: 9781}]
    {{- if .Values.evictions.enabled }}
    # No selector can name the API server. This port needs a token.
    - ports: [{port: 9782}]
    {{- end }}
    {{- with $policy.pageFrom }}
    - from: {{- toYaml . | nindent 8 }}
      ports: [{port: 9781}]
    {{- end }}
{{- end }}
