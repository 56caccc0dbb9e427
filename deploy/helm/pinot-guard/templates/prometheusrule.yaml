{{- if .Values.monitoring.rules.enabled }}

{{- /* What alerts/overrides.yml holds for a plain Prometheus. */}}
{{- $settings := list }}
{{- range $of, $url := .Values.links }}
  {{- if $url }}
    {{- $settings = append $settings (dict "record" "pinot_guard:address" "labels" (dict "of" $of "url" $url) "expr" "vector(1)") }}
  {{- end }}
{{- end }}
{{- $seen := list }}
{{- range .Values.overrides }}
  {{- $labels := omit . "value" }}
  {{- if has $labels $seen }}
    {{- fail (printf "overrides has two entries for %s: keep one" (toJson $labels)) }}
  {{- end }}
  {{- $seen = append $seen $labels }}
  {{- $settings = append $settings (dict "record" "pinot_guard:override" "labels" $labels "expr" (printf "vector(%s)" (toJson .value))) }}
{{- end }}

{{- /* The rules are read as data, so that Helm leaves Prometheus's own templates alone. */}}
{{- $groups := (.Files.Get "files/rules.yml" | fromYaml).groups }}
{{- $thresholds := .Values.thresholds | default dict }}
{{- range $groups }}
  {{- range $rule := .rules }}
    {{- $name := dig "labels" "threshold" "" $rule }}
    {{- if hasKey $thresholds $name }}
      {{- $value := toJson (get $thresholds $name) }}
      {{- if eq $rule.record "pinot_guard:default" }}
        {{- $_ := set $rule "expr" (printf "pinot_guard:tables * 0 + %s" $value) }}
      {{- else if eq $rule.record "pinot_guard:fleet_threshold" }}
        {{- $_ := set $rule "expr" (regexReplaceAllLiteral `vector\(.*\)` $rule.expr (printf "vector(%s)" $value)) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- if $settings }}
  {{- $groups = prepend $groups (dict "name" "pinot-guard-overrides" "interval" "15s" "rules" $settings) }}
{{- end }}
{{- if .Values.monitoring.alertmanagerConfig.enabled }}
  {{- $groups = concat $groups (.Files.Get "files/copies.yml" | fromYaml).groups }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "guard.metadata" (dict "root" . "labels" .Values.monitoring.labels) | nindent 2 }}
spec:
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}
