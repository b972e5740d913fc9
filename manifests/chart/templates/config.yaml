{{- range include "nodeslice.pools" . | fromJsonArray }}
{{- with dict "Values" . "Release" $.Release }}
{{- $claims := .Values.config.claims }}
{{- /* What the values' schema cannot say. */}}
{{- if and $claims.kinds (not .Values.dra.enabled) }}
{{- fail "config.claims.kinds needs dra.enabled" }}
{{- end }}
{{- range $claims.deviceAccess }}
{{- if not (has . ($claims.kinds | default list)) }}
{{- fail (printf "config.claims.deviceAccess: %s must also be in config.claims.kinds" .) }}
{{- end }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "nodeslice.namespacedMetadata" . | nindent 2 }}
data:
  config.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
  {{- with .Values.spec }}
  {{- dict "spec.yaml" (kindIs "string" . | ternary . (toYaml .)) | toYaml | nindent 2 }}
  {{- end }}
{{- end }}
{{- end }}
