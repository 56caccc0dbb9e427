{{/* The pod of either program. Takes root, component, port, flags, readyPath and token, and may take labels. */}}
{{- define "guard.pod" -}}
{{- $values := .root.Values -}}
{{- $own := get $values .component -}}
{{- $labels := merge (include "guard.componentSelector" . | fromYaml) (.labels | default dict) ($values.pods.labels | default dict) -}}
{{- $takesEvictions := and $values.evictions.enabled (eq .component "remediator") -}}
{{- $checksum := dict "checksum/config" (include "guard.config" .root | sha256sum) -}}
metadata:
  labels: {{- toYaml $labels | nindent 4 }}
  annotations: {{- merge $checksum ($values.pods.annotations | default dict) | toYaml | nindent 4 }}
spec:
  serviceAccountName: {{ include "guard.name" .root }}-{{ .component }}
  automountServiceAccountToken: {{ .token }}
  enableServiceLinks: false
  terminationGracePeriodSeconds: 30 # the remediator lifts its pause before it exits
  {{- range $key := list "securityContext" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- with get $values.pods $key }}
  {{ $key }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  {{- with $values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  containers:
    - name: {{ .component }}
      image: {{ printf "%s:%s" $values.image.repository $values.image.tag | quote }}
      imagePullPolicy: {{ $values.image.pullPolicy }}
      command: [pinot-{{ .component }}]
      args:
        {{- /* Kubernetes expands $(NAME) in an argument, and reads $$ as $. */}}
        {{- range concat (include "guard.commonFlags" .root | fromYamlArray) .flags ($own.extraArgs | default list) }}
        - {{ replace "$" "$$" . | quote }}
        {{- end }}
      {{- with $own.existingSecret }}
      envFrom:
        - secretRef: {name: {{ quote . }}}
      {{- end }}
      ports:
        - {name: {{ .component }}, containerPort: {{ .port }}}
        {{- if $takesEvictions }}
        - {name: evictions, containerPort: 9782}
        {{- end }}
      livenessProbe:
        httpGet: {path: /-/healthy, port: {{ .component }}}
        timeoutSeconds: 5
      readinessProbe:
        httpGet: {path: {{ .readyPath }}, port: {{ .component }}}
        timeoutSeconds: 5
      resources: {{ $own.resources | default dict | toJson }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: config, mountPath: /etc/pinot-guard, readOnly: true}
        {{- if $own.fileSecrets }}
        - {name: secrets, mountPath: /etc/pinot-guard-secrets, readOnly: true}
        {{- end }}
        {{- if eq .component "remediator" }}
        - {name: journal, mountPath: /var/lib/pinot-guard/data}
        {{- end }}
        {{- if $takesEvictions }}
        - {name: evictions, mountPath: /etc/pinot-guard-evictions, readOnly: true}
        {{- end }}
  volumes:
    - name: config
      configMap: {name: {{ include "guard.name" .root }}-config}
    {{- if $takesEvictions }}
    - name: evictions
      projected:
        sources:
          - secret: {name: {{ include "guard.name" .root }}-evictions}
    {{- end }}
    {{- with $own.fileSecrets }}
    - name: secrets
      projected:
        sources:
          {{- range . }}
          - secret: {name: {{ quote . }}}
          {{- end }}
    {{- end }}
{{- end }}

{{/* The flags of both programs, as a YAML list. */}}
{{- define "guard.commonFlags" -}}
- --config.file=/etc/pinot-guard/guard.yml
{{- range .Values.pinot.controllerURLs | default (list (include "guard.controllerURL" .)) }}
- {{ print "--pinot.controller-url=" . | quote }}
{{- end }}
{{- range .Values.pinot.brokerURLs }}
- {{ print "--pinot.broker-url=" . | quote }}
{{- end }}
{{- range .Values.pinot.tableInclude }}
- {{ print "--pinot.table-include=" . | quote }}
{{- end }}
{{- range .Values.pinot.tableExclude }}
- {{ print "--pinot.table-exclude=" . | quote }}
{{- end }}
{{- end }}
