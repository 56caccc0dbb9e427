{{- if .Values.evictions.enabled }}
{{- $service := printf "%s-remediator" (include "guard.name" .) }}
{{- $name := printf "%s-evictions" (include "guard.name" .) }}
{{- /* An upgrade keeps the secret, or evictions would pass unchecked until the pod had the new one. */}}
{{- $data := (lookup "v1" "Secret" .Release.Namespace $name).data }}
{{- if not $data }}
  {{- $host := printf "%s.%s.svc" $service .Release.Namespace }}
  {{- $certificate := genSelfSignedCert $service nil (list $host) 3650 }}
  {{- $data = dict "tls.crt" (b64enc $certificate.Cert) "tls.key" (b64enc $certificate.Key) "token" (randAlphaNum 32 | lower | b64enc) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata: {{- include "guard.metadata" (dict "root" . "name" $name) | nindent 2 }}
data: {{- toYaml $data | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ $name }}-from-{{ .Release.Namespace }}
  labels: {{- include "guard.selector" . | nindent 4 }}
webhooks:
  - name: evictions.pinot-guard.local
    admissionReviewVersions: [v1]
    # An eviction does not have its pod's labels, so the remediator picks the servers from this namespace's pods.
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ include "guard.pinotNamespace" . | quote }}}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/eviction]}
    # While the remediator is down, a drain goes on.
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: NoneOnDryRun
    clientConfig:
      caBundle: {{ get $data "tls.crt" }}
      service:
        name: {{ $service }}
        namespace: {{ quote .Release.Namespace }}
        port: 9782
        path: /evictions/{{ get $data "token" | b64dec }}
{{- end }}
