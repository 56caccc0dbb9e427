{{/* The text of guard.yml: the value config, and what restarts and evictions add to it. */}}
{{- define "guard.config" -}}
{{- $config := deepCopy (.Values.config | default dict) -}}
{{- $remediation := $config.remediation | default dict -}}
{{- $restart := $remediation.restart | default dict -}}

{{- $named := has "restart-server" (include "guard.remedies" $remediation | fromJsonArray) -}}
{{- if $restart.kubernetes -}}
  {{- fail "config.remediation.restart.kubernetes is set by the chart: use restarts.enabled, restarts.selector and pinot.namespace" -}}
{{- end -}}

{{- if include "guard.listsPods" . -}}
  {{- if $restart.webhook -}}
    {{- fail "restarts.enabled and evictions.enabled work with pods: turn them off to restart servers through config.remediation.restart.webhook" -}}
  {{- end -}}
  {{- $pods := dict "namespace" (include "guard.pinotNamespace" .) "selector" (include "guard.serverSelector" .) -}}
  {{- $_ := set $restart "kubernetes" $pods -}}
  {{- $_ = set $remediation "restart" $restart -}}
  {{- $_ = set $config "remediation" $remediation -}}
{{- end -}}

{{- if .Values.restarts.enabled -}}
  {{- if not $named -}}
    {{- if hasKey $remediation "remedies" -}}
      {{- fail "restarts.enabled is true, but your config.remediation.remedies leave restart-server out: add it there, or to a table's remedies" -}}
    {{- end -}}
    {{- $_ := set $remediation "remedies" (append (.Files.Get "files/remedies.yml" | fromYamlArray) "restart-server") -}}
  {{- end -}}
{{- else if and $named (not $restart.webhook) -}}
  {{- fail "config.remediation names restart-server: set restarts.enabled to true, or give config.remediation.restart.webhook" -}}
{{- end -}}

{{- toYaml $config -}}
{{- end }}

{{/* Every remedy that config.remediation names, for all tables or for some, as a JSON list. */}}
{{- define "guard.remedies" -}}
{{- $all := list -}}
{{- range prepend (.tables | default list) . -}}
  {{- $all = concat $all (.remedies | default list) -}}
{{- end -}}
{{- toJson $all -}}
{{- end }}
