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
{{- /* The file opens with one rule for each threshold, which is only a number. */}}
{{- range $name, $value := .Values.thresholds }}
  {{- range $rule := (first $groups).rules }}
    {{- if and (eq $rule.record "pinot_guard:default_threshold") (eq (dig "labels" "threshold" "" $rule) $name) }}
      {{- $_ := set $rule "expr" (toJson $value) }}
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
