{{- range $component, $port := dict "exporter" 9780 "remediator" 9781 }}
{{- $program := dict "root" $ "component" $component }}
---
apiVersion: v1
kind: Service
metadata: {{- include "guard.metadata" $program | nindent 2 }}
spec:
  selector: {{- include "guard.componentSelector" $program | nindent 4 }}
  ports:
    - {name: {{ $component }}, port: {{ $port }}}
    {{- if and $.Values.evictions.enabled (eq $component "remediator") }}
    - {name: evictions, port: 9782}
    {{- end }}
{{- end }}
