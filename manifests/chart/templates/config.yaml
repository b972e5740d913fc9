{{- range include "nodeslice.pools" . | fromJsonArray }}
{{- with dict "Values" . "Release" $.Release }}
{{- $claims := .Values.config.claims }}
{{- /* What the values' schema cannot say. */}}
{{- if and $claims.kinds (not .Values.dra.enabled) }}
{{- fail "config.claims.kinds needs dra.enabled" }}
{{- end }}
{{- range $key, $kinds := dict "deviceAccess" $claims.deviceAccess "share" (keys ($claims.share | default dict)) "extendedResources" (keys ($claims.extendedResources | default dict)) }}
{{- range $kinds }}
{{- if not (has . ($claims.kinds | default list)) }}
{{- fail (printf "config.claims.%s: %s must also be in config.claims.kinds" $key .) }}
{{- end }}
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
