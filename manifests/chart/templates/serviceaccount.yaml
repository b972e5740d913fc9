{{- if include "nodeslice.creates" .Values.serviceAccount }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- set (include "nodeslice.namespacedMetadata" . | fromYaml) "name" (include "nodeslice.account" .) | toYaml | nindent 2 }}
  {{- with (.Values.serviceAccount).annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
