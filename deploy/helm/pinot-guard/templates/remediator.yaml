{{- $own := .Values.remediator }}
{{- $remediator := dict "root" . "component" "remediator" }}
{{- $flags := list
  (print "--cluster=" .Values.cluster)
  (print "--web.external-url=" (include "guard.externalURL" .))
  "--storage.path=/var/lib/pinot-guard/data"
  (ternary "--auto-remediate" "--no-auto-remediate" $own.autoRemediate)
  (ternary "--dry-run" "--no-dry-run" $own.dryRun)
}}
{{- if .Values.evictions.enabled }}
{{- $flags = concat $flags (list "--eviction.listen-address=:9782" "--eviction.secrets-path=/etc/pinot-guard-evictions") }}
{{- end }}
{{- $token := not (empty (include "guard.listsPods" .)) }}
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "guard.metadata" $remediator | nindent 2 }}
spec:
  serviceName: {{ include "guard.name" . }}-remediator
  # One remediator serves one cluster, and its journal has one owner.
  replicas: 1
  # With the default policy, a pod that fails on a bad config is not replaced by the upgrade that corrects it.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "guard.componentSelector" $remediator | nindent 6 }}
  {{- /* It is ready whenever it is alive: with a full journal, people still need the page. */}}
  template: {{- include "guard.pod" (merge (dict "port" 9781 "flags" $flags "readyPath" "/-/healthy" "token" $token) $remediator) | nindent 4 }}
  volumeClaimTemplates:
    - metadata: {name: journal}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $own.journal.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote $own.journal.size }}}
