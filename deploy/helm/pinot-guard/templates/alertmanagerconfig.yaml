{{- if .Values.monitoring.alertmanagerConfig.enabled }}
# An alert that matches any route no longer goes to the default receiver. So this route matches only
# the heartbeat and the copies that the rules make for it, and never an alert that is meant for people.
apiVersion: monitoring.coreos.com/v1alpha1
kind: AlertmanagerConfig
metadata: {{- include "guard.metadata" (dict "root" . "labels" .Values.monitoring.labels) | nindent 2 }}
spec:
  {{- .Files.Get "files/route.yml" | fromYaml | toYaml | nindent 2 }}
  receivers:
    - name: remediator
      webhookConfigs:
        - url: http://{{ include "guard.name" . }}-remediator.{{ .Release.Namespace }}.svc:9781/webhook
          sendResolved: true
          httpConfig:
            authorization:
              credentials: {name: {{ quote .Values.remediator.existingSecret }}, key: PINOT_GUARD_WEBHOOK_KEY}
{{- end }}
