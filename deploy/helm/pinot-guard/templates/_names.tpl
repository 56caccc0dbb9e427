{{/* The start of every object's name. A StatefulSet's name may have 52 characters, and "-remediator" takes 11. */}}
{{- define "guard.name" -}}
{{- $name := .Release.Name | replace "." "-" -}}
{{- if not (contains "pinot-guard" $name) -}}
{{- $name = printf "%s-pinot-guard" $name -}}
{{- end -}}
{{- if gt (len $name) 41 -}}
{{- $name = printf "%s-%s" (trunc 32 $name) (sha256sum $name | trunc 8) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{- define "guard.selector" -}}
app.kubernetes.io/name: pinot-guard
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes root and component. */}}
{{- define "guard.componentSelector" -}}
{{ include "guard.selector" .root }}
app.kubernetes.io/component: {{ .component }}
{{- end }}

{{/* Takes root, and may take component, labels, and a name or namespace other than the usual one. */}}
{{- define "guard.metadata" -}}
{{- $name := list (include "guard.name" .root) .component | compact | join "-" -}}
{{- $labels := include "guard.selector" .root | fromYaml -}}
{{- with .component -}}
{{- $_ := set $labels "app.kubernetes.io/component" . -}}
{{- end -}}
name: {{ .name | default $name | quote }}
namespace: {{ .namespace | default .root.Release.Namespace | quote }}
labels: {{- merge $labels (.labels | default dict) | toYaml | nindent 2 }}
{{- end }}

{{- define "guard.pinotNamespace" -}}
{{ .Values.pinot.namespace | default .Release.Namespace }}
{{- end }}

{{/* Pinot's chart starts its names with the release's, and adds "pinot" unless that is in it. */}}
{{- define "guard.controllerURL" -}}
{{- $release := .Values.pinot.release -}}
{{- $prefix := ternary $release (printf "%s-pinot" $release) (contains "pinot" $release) -}}
http://{{ $prefix }}-controller.{{ include "guard.pinotNamespace" . }}.svc:9000
{{- end }}

{{- define "guard.serverSelector" -}}
{{ .Values.restarts.selector | default (printf "app=pinot,release=%s,component=server" .Values.pinot.release) }}
{{- end }}

{{/* Empty unless the remediator needs a login to Kubernetes. */}}
{{- define "guard.listsPods" -}}
{{ if or .Values.restarts.enabled .Values.evictions.enabled }}true{{ end }}
{{- end }}

{{- define "guard.externalURL" -}}
{{- if .Values.remediator.externalURL -}}
{{ .Values.remediator.externalURL }}
{{- else if .Values.ingress.enabled -}}
{{ empty .Values.ingress.tlsSecret | ternary "http" "https" }}://{{ .Values.ingress.host }}
{{- else -}}
http://localhost:9781
{{- end -}}
{{- end }}
